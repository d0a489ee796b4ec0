//! A worker's reading of the crawl's time, which `clock.lua` keeps steady.
//!
//! The shards are told the time, since in a Cluster each node has a clock of its own.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use super::script::{Call, Script};
use super::server::Server;
use crate::Result;
use crate::time::{from_micros, span, to_micros};

static KEEP: LazyLock<Script> =
    LazyLock::new(|| Script::new(concat!("#!lua\n", include_str!("clock.lua"))));
/// It writes nothing, so it runs when Redis is out of memory too.
static READ: LazyLock<Script> =
    LazyLock::new(|| Script::new(concat!("#!lua flags=no-writes\n", include_str!("clock.lua"))));

/// The script's answer if it wants to be asked again before it takes a jump ahead for one.
const DOUBTED: i64 = -2;
/// Lua counts exactly only up to 2^53, which as a time is in the year 2255. It stands for "never".
const NEVER: u64 = 1 << 53;
/// A reading serves for so long, unless its answer took longer than `SLOW`.
const FRESH: Duration = Duration::from_secs(10);
const SLOW: Duration = Duration::from_secs(1);

/// Why the time is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// To look at a crawl, without a session.
    Read,
    Begin,
    /// To go on with a session. It doubles as a sign of life.
    Continue,
}

/// The crawl had this time at some moment between the two instants.
#[derive(Clone, Copy)]
struct Reading {
    time: u64,
    asked: Instant,
    answered: Instant,
}

#[derive(Default)]
pub(super) struct Clock {
    reading: Option<Reading>,
    /// How far stored times are ahead of those that the caller sees. It is fixed for a session,
    /// so the times that a worker has in hand stay true.
    base: i64,
}

impl Clock {
    /// Asks for the time. It is `None` if the crawl is gone.
    pub(super) fn ask(
        &mut self,
        server: &mut Server,
        keys: &[String],
        worker: &str,
        purpose: Purpose,
    ) -> Result<Option<SystemTime>> {
        let mut try_once = |is_second_try: bool| -> Result<(i64, i64, Instant)> {
            let asked = Instant::now();
            let call = match purpose {
                Purpose::Read => Call::new(&READ, keys).arg("read"),
                Purpose::Begin => Call::new(&KEEP, keys).arg("begin"),
                Purpose::Continue => Call::new(&KEEP, keys).arg("now"),
            };
            let bounds = self.reading.filter(|_| purpose == Purpose::Continue).map(|last| {
                (self.earliest(), last.time + span(last.asked.elapsed()), is_second_try)
            });
            let (time, base) = server.call(&call.arg(worker).arg(bounds))?;
            Ok((time, base, asked))
        };
        let (time, base, asked) = match try_once(false)? {
            (DOUBTED, ..) => try_once(true)?,
            answer => answer,
        };
        let Ok(time) = u64::try_from(time) else { return Ok(None) };
        self.reading = Some(Reading { time, asked, answered: Instant::now() });
        if purpose != Purpose::Continue {
            self.base = base;
        }
        Ok(Some(self.decode(time)))
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.reading
            .is_some_and(|last| last.asked.elapsed() < FRESH && last.answered - last.asked < SLOW)
    }

    /// The stored time that has surely been reached, so that no wait ends early.
    pub(super) fn earliest(&self) -> u64 {
        self.reading.map_or(0, |last| last.time + span(last.answered.elapsed()))
    }

    /// A time as it is stored.
    pub(super) fn encode(&self, time: SystemTime) -> u64 {
        moved(to_micros(time), self.base)
    }

    /// The same for a script to count with.
    pub(super) fn encode_for_lua(&self, time: SystemTime) -> u64 {
        self.encode(time).min(NEVER)
    }

    pub(super) fn decode(&self, stored: u64) -> SystemTime {
        from_micros(moved(stored, self.base.saturating_neg()))
    }
}

/// Zero stands for "at once", and stays like "never".
fn moved(time: u64, by: i64) -> u64 {
    if (1..NEVER).contains(&time) { time.saturating_add_signed(by) } else { time }
}
