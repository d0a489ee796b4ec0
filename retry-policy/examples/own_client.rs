//! The loop around a client of your own: `cargo run --example own_client`.

use retry_policy::{Decision, Failure, Reason, RetryPolicy};

/// Stands in for a client. It returns the status and the `Retry-After` header.
fn send(attempt: u32) -> std::io::Result<(u16, Option<&'static str>)> {
    match attempt {
        1 => Err(std::io::ErrorKind::ConnectionReset.into()),
        2 => Ok((429, Some("0.25"))),
        _ => Ok((200, None)),
    }
}

fn main() -> Result<(), Reason> {
    let policy = RetryPolicy::default();
    for attempt in 1.. {
        let failure = match send(attempt) {
            Ok((200..300, _)) => break,
            Ok((status, retry_after)) => {
                Failure::status(status).with_retry_after(retry_after, None)
            }
            Err(error) => Failure::from(&error),
        };
        match policy.decide(attempt, failure) {
            Decision::Retry { after } => {
                println!("attempt {attempt} failed; waiting {after:.2?}");
                std::thread::sleep(after);
            }
            Decision::GiveUp(why) => return Err(why),
        }
    }
    println!("answered");
    Ok(())
}
