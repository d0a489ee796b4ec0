//! One request, within the bounds on memory.

use std::time::Duration;

use polite_fetch::{Incoming, Request, Response};

use super::context::Context;
use super::memory::{Pool, Room, SMALL};
use super::spool::Spooled;
use super::transfers::Transfer;
use crate::Result;
use crate::error::store;

/// Processing a body takes up to this many times its size: its references, links and records.
const WORK: usize = 5;

type Answered = std::result::Result<Response, polite_fetch::Error>;

/// Sends the request, and frees its slot once the site is done. The answer comes with the room for
/// processing it. The outer error is ours: the disk has failed.
pub(super) async fn exchange(
    context: &Context,
    request: &Request,
    transfer: &Transfer,
    pool: &Pool,
    on_pause: impl Fn(Duration),
) -> Result<(Answered, Room)> {
    let mut incoming = match context.fetcher.send(request).await {
        Ok(incoming) => incoming,
        Err(error) => {
            transfer.end();
            return Ok((Err(error), Room::default()));
        }
    };
    incoming.pause(context.clock.now().latest).into_iter().for_each(on_pause);
    if request.streams_body() {
        let answered = incoming.read().await;
        transfer.end();
        return Ok((answered, Room::default()));
    }
    let mut body = context.spool.body();
    while let Some(chunk) = incoming.chunk().await {
        transfer.count(chunk.len());
        body.push(chunk).map_err(store)?;
    }
    transfer.end();
    decode(&mut incoming, body, pool).await
}

async fn decode(
    incoming: &mut Incoming<'_>,
    body: Spooled<'_>,
    pool: &Pool,
) -> Result<(Answered, Room)> {
    let length = body.len();
    let need = |decoded: usize| decoded.saturating_mul(WORK).saturating_add(length);
    // Only decoding shows how large an encoded body is, so it first takes room for the worst.
    let worst = need(usize::try_from(incoming.max_decoded()).unwrap_or(usize::MAX).max(length));
    let mut room = Room::default();
    // While there is no such room, a small body need not wait for it.
    let is_modest =
        length <= SMALL && (incoming.max_decoded() == 0 || !pool.resize(&mut room, worst));
    let raw = if is_modest {
        let raw = body.into_bytes().map_err(store)?;
        if let Some(answered) = incoming.decode_within(raw.clone(), SMALL as u64).await {
            return Ok((answered, room));
        }
        room = pool.take(worst).await;
        raw
    } else {
        if length > SMALL {
            room = pool.take(worst).await;
        }
        body.into_bytes().map_err(store)?
    };
    let answered = incoming.decode(raw).await;
    let size = answered.as_ref().map_or(0, |response| response.body().len());
    pool.resize(&mut room, if size.max(length) > SMALL { need(size) } else { 0 });
    Ok((answered, room))
}
