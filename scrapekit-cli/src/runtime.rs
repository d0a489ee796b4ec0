//! The async runtime, and the signals that stop it.

use tokio::runtime::Builder;

use crate::failure::Failure;

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    // The fetcher fits its connections to the limit, so a higher one lets it keep more.
    let _ = rlimit::increase_nofile_limit(1 << 20);
    let runtime = Builder::new_multi_thread().enable_all().build().map_err(Failure::fatal)?;
    let result = runtime.block_on(work);
    // Cancelled downloads get the time to remove their files; a name look-up is left behind.
    runtime.shutdown_timeout(std::time::Duration::from_millis(500));
    result
}

/// Resolves on Ctrl-C or SIGTERM, or when the terminal closes. It listens from the call on, not from
/// the first poll.
#[cfg(unix)]
pub(crate) fn interruption() -> impl Future<Output = ()> {
    use std::io::IsTerminal;
    use std::task::Poll;
    use tokio::signal::unix::{SignalKind, signal};
    // `nohup` takes the terminal away, and a listener would undo its work.
    let hangup = std::io::stderr().is_terminal().then(SignalKind::hangup);
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
    let mut signals: Vec<_> = kinds.flat_map(signal).collect();
    std::future::poll_fn(move |context| {
        let has_come = signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    })
}

/// Resolves on Ctrl-C.
#[cfg(not(unix))]
pub(crate) async fn interruption() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending::<()>().await;
    }
}
