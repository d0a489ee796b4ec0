//! What a scenario runs on.

use std::io::Write;
use std::time::Duration;

pub(crate) use polite_fetch::Fetched;
use polite_fetch::protocol::Policy;
use polite_fetch::testing::{FakeClock, Reply, Script};
use polite_fetch::{BuildError, Builder, Fetcher, Job};

pub(crate) use crate::shorthand::{A, ROBOTS, job, later, ok, secs, word};

pub(crate) struct Rig {
    pub(crate) web: Script,
    pub(crate) clock: FakeClock,
    #[cfg_attr(not(feature = "async"), allow(dead_code))]
    on_tokio: bool,
}

impl Rig {
    pub(crate) fn new(on_tokio: bool) -> Self {
        Self { web: Script::new(), clock: FakeClock::new(), on_tokio }
    }

    /// The same fetcher, on a new web and clock.
    pub(crate) fn fresh(&self) -> Self {
        Self::new(self.on_tokio)
    }

    pub(crate) fn build(&self, builder: Builder) -> Result<Driver, BuildError> {
        let builder = builder.clock(self.clock.clone());
        #[cfg(feature = "async")]
        if self.on_tokio {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
            let fetcher = builder.async_transport(self.web.clone()).build_async()?;
            return Ok(Driver::Async(fetcher, runtime.unwrap()));
        }
        builder.transport(self.web.clone()).build().map(Driver::Blocking)
    }

    /// Starts from no delay and no jitter, so that every sleep is one that the scenario caused.
    pub(crate) fn with(&self, settings: impl FnOnce(Builder) -> Builder) -> Driver {
        self.build(settings(Fetcher::builder("mybot/1.0").delay(secs(0)).jitter(0.0))).unwrap()
    }

    pub(crate) fn fetcher(&self) -> Driver {
        self.with(|builder| builder)
    }

    pub(crate) fn robots(&self, lines: &str) {
        self.web.on(ROBOTS, [Reply::ok(format!("User-agent: *\n{lines}"))]);
    }

    pub(crate) fn sleeps(&self) -> Vec<f64> {
        self.clock.sleeps().iter().map(Duration::as_secs_f64).collect()
    }

    pub(crate) fn count(&self, url: &str) -> usize {
        self.web.urls().iter().filter(|asked| *asked == url).count()
    }
}

pub(crate) enum Driver {
    Blocking(Fetcher),
    #[cfg(feature = "async")]
    Async(polite_fetch::AsyncFetcher, tokio::runtime::Runtime),
}

impl Driver {
    pub(crate) fn get(&self, url: &str) -> Fetched {
        match self {
            Self::Blocking(fetcher) => fetcher.get(url),
            #[cfg(feature = "async")]
            Self::Async(fetcher, runtime) => runtime.block_on(fetcher.get(url)),
        }
    }

    pub(crate) fn fetch(&self, job: Job) -> Fetched {
        match self {
            Self::Blocking(fetcher) => fetcher.fetch(job),
            #[cfg(feature = "async")]
            Self::Async(fetcher, runtime) => runtime.block_on(fetcher.fetch(job)),
        }
    }

    /// The writer takes `room` bytes, and then fails.
    pub(crate) fn fetch_into(&self, job: Job, room: usize) -> (Fetched, Vec<u8>) {
        let mut bytes = vec![0; room];
        let mut writer = std::io::Cursor::new(&mut bytes[..]);
        let fetched = match self {
            Self::Blocking(fetcher) => fetcher.fetch_into(job, Write::by_ref(&mut writer)),
            #[cfg(feature = "async")]
            Self::Async(fetcher, runtime) => runtime.block_on(fetcher.fetch_into(job, &mut writer)),
        };
        let written = writer.position() as usize;
        (fetched, bytes[..written].to_vec())
    }

    pub(crate) fn policy(&self) -> &Policy {
        match self {
            Self::Blocking(fetcher) => fetcher.policy(),
            #[cfg(feature = "async")]
            Self::Async(fetcher, _) => fetcher.policy(),
        }
    }

    /// Fetches, and gives the outcome in a word.
    pub(crate) fn ask(&self, url: &str) -> String {
        word(&self.get(url))
    }
}
