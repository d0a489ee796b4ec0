//! Three threads share two hosts: `cargo run --example threads`.

use std::time::{Duration, Instant};

use host_throttle::{InvalidPacing, Pacing, Signal, Throttle};

fn main() -> Result<(), InvalidPacing> {
    let throttle = Throttle::new(Pacing::builder().delay(Duration::from_millis(100)).build()?);
    throttle.set_crawl_delay("slow.example", Duration::from_millis(300));
    let started = Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for host in ["quick.example", "slow.example"] {
                    let permit = throttle.wait(host);
                    println!("{:>4} ms  {host}", started.elapsed().as_millis());
                    permit.finish(Signal::Success);
                }
            });
        }
    });
    Ok(())
}
