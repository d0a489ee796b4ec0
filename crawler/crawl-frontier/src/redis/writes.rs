//! Replication is asynchronous, so a failover would undo what only the primary knows. A write
//! therefore counts only once every replica that could take over has it.

use std::time::{Duration, Instant};

use redis::{FromRedisValue, InfoDict};

use super::script::Call;
use super::server::{Node, Server};
use crate::{Error, ErrorKind, Result};

/// How long to wait for the replicas, before the write is reported as one to repeat.
const PATIENCE_MS: u32 = 1000;
/// How long a count of the replicas is trusted.
const FRESH: Duration = Duration::from_secs(1);

/// The primaries that have replicas, each with their number.
pub(super) struct Replicas {
    counted: Instant,
    primaries: Vec<(Node, usize)>,
}

/// A replica that is still taking its first copy cannot be promoted, nor can it confirm anything.
pub(super) fn online(info: &InfoDict) -> usize {
    let replicas = (0..).map_while(|number| info.get::<String>(&format!("slave{number}")));
    replicas.filter(|replica| replica.contains("state=online")).count()
}

impl Server {
    /// Runs a script that writes, and waits for the replicas.
    pub(super) fn write<T: FromRedisValue>(&mut self, call: &Call) -> Result<T> {
        self.replicated(|server| server.call(call))
    }

    /// Runs scripts that write, and waits for the replicas.
    pub(super) fn write_all<T: FromRedisValue>(&mut self, calls: &[Call]) -> Result<Vec<T>> {
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        self.replicated(|server| server.calls(calls))
    }

    /// Writes, and waits until the replicas have it. After an error it may have been written.
    pub(super) fn replicated<T>(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !self.may_wait {
            return write(self);
        }
        // They are counted first, or a failover after the write could hide its primary. After a
        // failure they are counted again, since one may be gone.
        let replicas = match self.replicas.take() {
            Some(replicas) if replicas.counted.elapsed() < FRESH => replicas,
            _ => self.count_replicas()?,
        };
        let answer = write(self)?;
        for (primary, wanted) in &replicas.primaries {
            // Whatever it says, this may be a primary that has just been replaced.
            let confirmed = self
                .ask::<usize>(primary, redis::cmd("WAIT").arg((wanted, PATIENCE_MS)))
                .map_err(|error| Error::new(ErrorKind::Unavailable, error.to_string()))?;
            if confirmed < *wanted {
                let cause = format!("a replica of Redis at {primary} is lagging");
                return Err(Error::new(ErrorKind::Unavailable, cause));
            }
        }
        self.replicas = Some(replicas);
        Ok(answer)
    }

    fn count_replicas(&mut self) -> Result<Replicas> {
        let primaries: Vec<(Node, usize)> = self
            .ask_primaries::<InfoDict>(redis::cmd("INFO").arg("replication"))?
            .into_iter()
            .map(|(primary, info)| (primary, online(&info)))
            .filter(|(_, replicas)| *replicas > 0)
            .collect();
        Ok(Replicas { counted: Instant::now(), primaries })
    }
}
