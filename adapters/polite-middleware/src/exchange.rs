//! Carries a request through its permits, for any client.

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use http::{HeaderMap, Response, StatusCode};
use http_body::Body;
use http_body_util::BodyExt;
use hyper_util::client::legacy::connect::HttpInfo;
use polite_fetch::{
    AsyncBody, AsyncFetcher, AsyncPending, AsyncPermit, Error, Head, Intent, Next, Peer, Refusal,
    Request, Url,
};
use tokio::sync::Mutex;

use crate::body::HeldBody;
use crate::classify::{BoxError, classify};
use crate::headers;
use crate::refused::Refused;

/// The user's client, with all of their request but its method, URL and headers.
pub(crate) trait Client: Send {
    type Body: Body<Error: Into<BoxError>> + Send + 'static;
    type Error: Send;

    /// Sends once. A request for robots.txt takes nothing from the user's request.
    fn send(
        &mut self,
        cleared: &Request,
        headers: HeaderMap,
    ) -> impl Future<Output = Result<Response<Self::Body>, Self::Error>> + Send;

    fn can_resend_body(&mut self) -> bool;

    fn drop_body(&mut self);

    fn classify(error: &Self::Error) -> Error;

    fn refuse(refused: Refused) -> Self::Error;
}

/// Returns the final answer, and its URL if a redirect led there.
pub(crate) async fn run<C: Client>(
    fetcher: &AsyncFetcher,
    mut client: C,
    intent: Intent,
    mut own: HeaderMap,
) -> Result<(Response<HeldBody<C::Body>>, Option<Url>), C::Error> {
    if fetcher.policy().signs() {
        headers::drop_signature(&mut own);
    }
    let mut is_single_use = !client.can_resend_body();
    let mut pending =
        fetcher.pending(if is_single_use { intent.single_use_body() } else { intent });
    let mut redirected_by = None;
    loop {
        let url = pending.url().clone();
        let refuse = |url, refusal| C::refuse(Refused::new(url, refusal));
        let permit = match permit(fetcher, pending, &mut client).await {
            Ok(permit) => permit,
            Err(refusal) => return Err(refuse(url, refusal)),
        };
        let cleared = permit.request();
        if let Err(error) = fetcher.check_name(cleared).await {
            return Err(refuse(url, Refusal::Failed(error)));
        }
        if !permit.keeps_credentials() {
            headers::drop_credentials(&mut own);
        }
        if let Some((method, status)) = &redirected_by
            && (method != cleared.method() || *status == StatusCode::SEE_OTHER)
        {
            client.drop_body();
            headers::drop_those_of_body(&mut own);
            is_single_use = false;
        }

        let method = cleared.method().clone();
        let mut result = client.send(cleared, headers::merge(&own, cleared.headers())).await;
        let head = match &mut result {
            Ok(response) => check_peer(cleared, response).map(|()| Head::from(&*response)),
            Err(error) => Err(C::classify(error)),
        };
        let next = match head {
            Ok(head) => permit.report_head(head).await,
            Err(error) => {
                if result.is_ok() {
                    result = Err(refuse(url.clone(), Refusal::Failed(error.clone())));
                }
                permit.report(Err(error)).await
            }
        };
        pending = match (next, result) {
            (Next::Done(hold), Ok(response)) => {
                let timeout = fetcher.policy().timeout();
                let response = response.map(|body| HeldBody::new(body, hold, timeout));
                return Ok((response, redirected_by.map(|_| url)));
            }
            (Next::Redirect(pending), Ok(response)) => {
                redirected_by = Some((method, response.status()));
                pending
            }
            (Next::Retry(pending), _) if !is_single_use => pending,
            (Next::Refused(refusal), _) => return Err(refuse(url, refusal)),
            (_, Err(error)) => return Err(error),
            (_, Ok(response)) => {
                let message = format!("status {}, and it cannot be sent again", response.status());
                let error = Error::new(polite_fetch::ErrorKind::Other, message);
                return Err(refuse(url, Refusal::Failed(error)));
            }
        };
    }
}

async fn permit<C: Client>(
    fetcher: &AsyncFetcher,
    pending: AsyncPending,
    client: &mut C,
) -> Result<AsyncPermit, Refusal> {
    // The callback is shared, though its calls never overlap.
    let client = &Mutex::new(client);
    pending
        .permit_via(|request| async move {
            fetcher.check_name(&request).await?;
            robots(*client.lock().await, request).await
        })
        .await
}

/// A client that decodes the body removes `Content-Encoding`, so the fetcher decodes what is left.
async fn robots<C: Client>(client: &mut C, request: Request) -> Result<Response<AsyncBody>, Error> {
    let result = client.send(&request, request.headers().clone()).await;
    let mut response = result.map_err(|error| C::classify(&error))?;
    check_peer(&request, &mut response)?;
    Ok(response.map(|body| {
        let chunks = body.into_data_stream().map_ok(into_bytes);
        AsyncBody::from_stream(chunks.map_err(|error| classify(&*error.into())))
    }))
}

fn into_bytes(mut data: impl Buf) -> Bytes {
    data.copy_to_bytes(data.remaining())
}

/// The client resolves names by itself, and may have got another address than the fetcher.
fn check_peer<B>(request: &Request, response: &mut Response<B>) -> Result<(), Error> {
    let extensions = response.extensions_mut();
    if let Some(info) = extensions.get::<HttpInfo>() {
        let peer = Peer(info.remote_addr().ip());
        extensions.get_or_insert(peer);
    }
    extensions.get::<Peer>().map_or(Ok(()), |peer| request.check_address(peer.0))
}
