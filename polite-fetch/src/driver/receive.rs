//! From the head and the chunks of an answer to a whole [`Response`], within the limits.

use std::cell::RefCell;

use bytes::Bytes;
use http::response::Parts;
use http::{HeaderMap, Method, StatusCode, Version};
use scrapekit_body::{Decoder, Pieces, is_whole, stated_length};

use super::io::{Io, Wire, Writer};
use super::screen::Screen;
use super::sink::Sink;
use crate::request::Output;
use crate::{Error, ErrorKind, Request, Response, response};

/// How much of a body that nobody wants is read, so that the connection can be used again.
const DRAIN: u64 = 64 << 10;
/// How much is decoded at a time. Most pages fit, and are then copied only once.
const PIECE: usize = 512 << 10;

pub(crate) async fn receive<I: Io>(
    request: &Request,
    head: Parts,
    mut wire: impl Wire,
    writer: &mut impl Writer,
) -> Result<Response, Error> {
    let mut response = Response::from_head(head);
    let status = response.status;

    if let Some(drain) = passed_over(request, status, &response.headers) {
        let mut read = 0;
        while read < drain
            && let Ok(Some(chunk)) = wire.chunk().await
        {
            read += chunk.len() as u64;
        }
        return Ok(response);
    }
    match read_body::<I>(request, &mut response, wire, writer).await {
        Ok(()) => Ok(response),
        // A redirect says all in its head.
        Err(_) if response::location(status, &response.headers).is_some() => {
            Ok(Response { size: 0, ..response })
        }
        Err(mut error) => {
            error.spent =
                request.output == Output::Writer && status.is_success() && response.size > 0;
            Err(error.with_head(response))
        }
    }
}

/// Whether [`receive`] reads none of the body.
#[cfg(feature = "async")]
pub(crate) fn reads_nothing(request: &Request, head: &Parts) -> bool {
    passed_over(request, head.status, &head.headers) == Some(0)
}

/// [`receive`] reads no further once it has more than this many bytes of the body as sent.
#[cfg(feature = "async")]
pub(crate) fn bytes_needed(request: &Request, head: &Parts) -> u64 {
    if let Some(drain) = passed_over(request, head.status, &head.headers) {
        return drain;
    }
    let fits = request.is_for_robots() || stated_length(&head.headers) <= Some(request.max_body);
    match scrapekit_body::is_encoded(&head.headers) {
        true => max_encoded(request.max_body),
        false if fits => request.max_body,
        false => 0,
    }
}

/// If the body is not wanted, how much of it to read all the same.
fn passed_over(request: &Request, status: StatusCode, headers: &HeaderMap) -> Option<u64> {
    if request.body_filter.is_some_and(|filter| filter.refuses(status, headers))
        || request.intention.is_refused_by(headers, &request.wire.headers)
    {
        // Without a length it may be a stream that never ends.
        let is_short = stated_length(headers).is_some_and(|length| length < DRAIN);
        return Some(if is_short { DRAIN } else { 0 });
    }
    let is_unwanted = request.wire.method == Method::HEAD
        || request.is_for_robots() && !status.is_success()
        || status.is_success() && response::is_challenge(headers)
        || request.follows && response::location(status, headers).is_some();
    is_unwanted.then_some(DRAIN)
}

/// An encoding can go on without end and yield nothing.
fn max_encoded(limit: u64) -> u64 {
    limit.saturating_add(limit / 8).saturating_add(1 << 20)
}

async fn read_body<I: Io>(
    request: &Request,
    response: &mut Response,
    mut wire: impl Wire,
    writer: &mut impl Writer,
) -> Result<(), Error> {
    let limit = request.max_body;
    let too_large =
        || Error::new(ErrorKind::TooLarge, format!("the body is over the limit of {limit} bytes"));
    let stated = stated_length(&response.headers);
    let expected = stated.unwrap_or(0).min(limit).min(1 << 20) as usize;
    let mut sink = Sink::open(&request.output, response.status, writer)?;
    let mut screen = Screen::new(request, response);
    // Set by the first chunk: an empty body has no encoding to get wrong.
    let mut decoder = None;
    let mut raw = Pieces::default();
    let mut raw_size = 0;

    'body: while let Some(chunk) = wire.chunk().await? {
        if chunk.is_empty() {
            continue;
        }
        if raw_size == 0 {
            decoder = Decoder::new(&response.headers, max_encoded(limit))?.map(Box::new);
            if decoder.is_none()
                && !request.is_for_robots()
                && stated.is_some_and(|length| length > limit)
            {
                return Err(too_large());
            }
        }
        raw_size += chunk.len() as u64;
        if raw_size > max_encoded(limit) && !request.is_for_robots() {
            return Err(too_large());
        }
        let is_other_than_body = decoder.is_some() || request.output != Output::Memory;
        if request.keep_raw && is_other_than_body && raw_size <= max_encoded(limit) {
            raw.push(chunk.clone(), expected);
        }
        let mut input: &[u8] = &chunk;
        loop {
            let mut piece = match &mut decoder {
                Some(decoder) => decode(decoder, &mut input)?,
                None => chunk.slice(..std::mem::take(&mut input).len()),
            };
            if piece.is_empty() {
                break;
            }
            let room = limit - response.size;
            let cut = piece.len() as u64 > room;
            if cut && !request.is_for_robots() {
                return Err(too_large());
            }
            piece.truncate(usize::try_from(room).unwrap_or(usize::MAX));
            response.size += piece.len() as u64;
            if let Some(held) = &mut screen {
                held.push(piece, expected);
                let Some(held) = screen.take_if(|held| held.has_enough()) else { continue };
                let Some(start) = held.pass(request, response) else { return Ok(()) };
                piece = start;
            }
            sink.write(piece, expected).await?;
            if cut {
                // The start of a huge robots.txt is obeyed.
                decoder = None;
                break 'body;
            }
        }
    }
    if let Some(decoder) = decoder {
        let has_frames = response.version >= Version::HTTP_2;
        decoder.finish(has_frames || is_whole(&response.headers, raw_size))?;
    }
    if let Some(held) = screen {
        let Some(whole) = held.pass(request, response) else { return Ok(()) };
        sink.write(whole, 0).await?;
    }
    sink.finish::<I>(response).await?;
    if request.keep_raw {
        let raw = raw.into_bytes();
        response.raw = Some(if raw.is_empty() { response.body.clone() } else { raw });
    }
    Ok(())
}

fn decode(decoder: &mut Decoder, input: &mut &[u8]) -> Result<Bytes, Error> {
    thread_local! {
        // Clearing a new buffer for each piece would cost more than copying out of this one.
        static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; PIECE]);
    }
    BUFFER.with_borrow_mut(|buffer| {
        let length = decoder.decode(input, buffer)?;
        Ok(Bytes::copy_from_slice(&buffer[..length]))
    })
}
