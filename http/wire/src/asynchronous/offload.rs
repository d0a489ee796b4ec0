//! Work that blocks, off the runtime's threads.

/// Runs work that blocks on one of tokio's threads for that. A panic in it goes on in the caller.
pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
