//! The flags that say where a crawl is.

use std::path::PathBuf;

use polite_crawl::Reader;
use polite_crawl::crawl_frontier::{ErrorKind, RedisFrontier};

use crate::failure::Failure;
use crate::output::{Records, Stdout};
use crate::spool::Spool;

#[derive(Debug, clap::Args)]
pub(super) struct Folders {
    /// The crawl's folder; repeat it to read several workers' folders as one
    #[arg(long, short, value_name = "DIR", required = true)]
    dir: Vec<PathBuf>,
}

impl Folders {
    pub(super) fn open(&self) -> Result<Reader, Failure> {
        open(&self.dir)
    }

    /// Reads the crawl and prints much. A running crawl's log grows for as long as a reader is open,
    /// so the output is spooled then, and the reader is closed before that is waited for.
    pub(super) fn print<T>(
        &self,
        stdout: Stdout,
        work: impl FnOnce(&Reader, &mut Records) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let reader = self.open()?;
        let logs: Vec<PathBuf> = self.dir.iter().map(|dir| dir.join("crawl.db-wal")).collect();
        let is_at_rest = move || !logs.iter().any(|log| log.exists());
        let (spool, printer) = Spool::start(stdout, is_at_rest)?;
        let mut out = Records::through(spool);
        let result = work(&reader, &mut out);
        drop(reader);
        let flushed = out.flush();
        drop(out);
        // If printing failed, the work saw only a closed pipe.
        printer.join().map_err(|_| Failure::fatal("cannot write the output"))??;
        result.and_then(|value| Ok(flushed.map(|()| value)?))
    }
}

pub(super) fn open(dirs: &[PathBuf]) -> Result<Reader, Failure> {
    Reader::open(dirs).map_err(|error| match error {
        polite_crawl::Error::Store(error) if error.kind() == ErrorKind::NotACrawl => {
            Failure::usage(error)
        }
        other => other.into(),
    })
}

#[derive(Debug, clap::Args)]
pub(super) struct Redis {
    /// A Redis or Valkey server, or a node of a Cluster, that workers share: redis://:password@host:6379/0, or rediss:// for TLS
    #[arg(long, value_name = "URL")]
    pub(super) redis: Option<String>,
    /// Keeps several crawls in one Redis apart [default: default]
    #[arg(long, requires = "redis")]
    name: Option<String>,
}

impl Redis {
    pub(super) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("default")
    }

    pub(super) fn connect(&self) -> Result<Option<RedisFrontier>, Failure> {
        Ok(self.redis.as_deref().map(|url| RedisFrontier::connect(url, self.name())).transpose()?)
    }

    /// Connects to a crawl that must be there.
    pub(super) fn existing(&self) -> Result<RedisFrontier, Failure> {
        let mut frontier = self.connect()?.ok_or_else(|| Failure::usage("give --redis URL"))?;
        if !frontier.exists()? {
            let why = format!("Redis has no crawl named {}; see --name", self.name());
            return Err(Failure::Fatal(why));
        }
        Ok(frontier)
    }
}
