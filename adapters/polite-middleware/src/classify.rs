//! From a client's error to the kind that the policy decides by.

use std::{io, iter};

use polite_fetch::{Error, ErrorKind};

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;
type Cause = dyn std::error::Error + 'static;

/// Goes by the types in the chain of causes. An error of no known type is not retried.
pub(crate) fn classify(error: &Cause) -> Error {
    let causes = || iter::successors(Some(error), |cause| beneath(*cause));
    if let Some(ours) = causes().find_map(|cause| cause.downcast_ref::<Error>()) {
        return ours.clone();
    }
    let is_connecting = causes().any(|cause| {
        cause.downcast_ref::<hyper_util::client::legacy::Error>().is_some_and(|e| e.is_connect())
    });
    let of_client = causes().find_map(kind_of_client);
    let of_io = causes().filter_map(|cause| cause.downcast_ref()).last();
    let of_io = of_io.map(|error| kind_of_io(error, is_connecting));
    let of_hyper = causes().find_map(|cause| cause.downcast_ref()).map(kind_of_hyper);
    let kind = of_client.or(of_io).or(of_hyper).unwrap_or(ErrorKind::Other);

    let mut messages = causes().map(ToString::to_string).collect::<Vec<_>>();
    messages.dedup();
    Error::new(kind, messages.join(": "))
}

/// The `source` of an I/O error skips the error that it wraps.
fn beneath(error: &Cause) -> Option<&Cause> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &Cause),
        None => error.source(),
    }
}

fn kind_of_client(error: &Cause) -> Option<ErrorKind> {
    #[cfg(feature = "reqwest")]
    match error.downcast_ref::<reqwest::Error>() {
        Some(error) if error.is_timeout() => return Some(ErrorKind::Timeout),
        Some(error) if error.is_dns() => return Some(ErrorKind::Dns),
        _ => {}
    }
    #[cfg(feature = "tower")]
    if error.is::<tower::timeout::error::Elapsed>() {
        return Some(ErrorKind::Timeout);
    }
    // The user's own body failed, whatever lies beneath that.
    if error.downcast_ref().is_some_and(hyper::Error::is_user) {
        return Some(ErrorKind::Other);
    }
    error.is::<tokio::time::error::Elapsed>().then_some(ErrorKind::Timeout)
}

fn kind_of_io(error: &io::Error, is_connecting: bool) -> ErrorKind {
    use io::ErrorKind::*;
    if let Some(number) = error.raw_os_error() {
        return Error::from(io::Error::from_raw_os_error(number)).kind();
    }
    match error.kind() {
        // That is how rustls reports a failed handshake.
        InvalidData if is_connecting => ErrorKind::Tls,
        TimedOut | InvalidData | InvalidInput | UnexpectedEof | BrokenPipe | NotConnected
        | ConnectionRefused | ConnectionReset | ConnectionAborted => {
            Error::from(io::Error::from(error.kind())).kind()
        }
        Other => ErrorKind::Other,
        // hyper's error for a name has no public type, but a resolver's has no system number.
        _ if is_connecting => ErrorKind::Dns,
        _ => ErrorKind::Other,
    }
}

fn kind_of_hyper(error: &hyper::Error) -> ErrorKind {
    match error {
        _ if error.is_timeout() => ErrorKind::Timeout,
        _ if error.is_parse() => ErrorKind::Protocol,
        _ => ErrorKind::Connection,
    }
}
