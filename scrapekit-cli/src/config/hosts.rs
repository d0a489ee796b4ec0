//! The tables that give hosts settings of their own.

use std::fmt::Display;
use std::time::Duration;

use polite_crawl::CrawlBuilder;
use polite_fetch::{Builder, ByHost};

use super::file::Setting;
use crate::failure::Failure;
use crate::units;

const KEYS: [&str; 4] = ["delay", "per-host", "max-pages-per-host", "header"];
const ADVICE: &str = "the settings of a host stand in a table such as [host.\"example.com\"], with its name in quotes";

/// Each value comes with the hosts that it is for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hosts {
    delays: Vec<(String, Duration)>,
    per_host: Vec<(String, u32)>,
    pages: Vec<(String, u64)>,
    headers: Vec<(String, String, String)>,
}

fn parsed<T, E: Display>(
    setting: &Setting<'_>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<T, Failure> {
    let text = setting.text()?;
    parse(&text).map_err(|why| setting.invalid(&text, why))
}

impl Hosts {
    pub(super) fn read(tables: &Setting<'_>) -> Result<Self, Failure> {
        let mut all = Self::default();
        for table in tables.table(None).ok_or_else(|| tables.error(ADVICE))?? {
            ByHost::new([(&table.key, ())]).map_err(|why| table.error(why))?;
            // Without quotes, each dot of a name begins another table.
            let inner = table.table(None).ok_or_else(|| table.error(ADVICE))??;
            if let Some(nested) = inner.iter().find(|setting| setting.table(None).is_some()) {
                return Err(nested.error(ADVICE));
            }
            for setting in table.table(Some(&KEYS)).transpose()?.unwrap_or_default() {
                all.add(table.key.clone(), &setting)?;
            }
        }
        Ok(all)
    }

    fn add(&mut self, hosts: String, setting: &Setting<'_>) -> Result<(), Failure> {
        match setting.key.as_str() {
            "delay" => self.delays.push((hosts, parsed(setting, units::time)?)),
            "per-host" => self.per_host.push((hosts, parsed(setting, str::parse)?)),
            "max-pages-per-host" => self.pages.push((hosts, parsed(setting, str::parse)?)),
            _ => {
                for header in setting.list()? {
                    let wrong = || setting.error("header takes \"Name: value\"");
                    let (name, value) = header.split_once(':').ok_or_else(wrong)?;
                    self.headers.push((hosts.clone(), name.into(), value.into()));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn apply(&self, mut builder: Builder) -> Builder {
        builder =
            self.delays.iter().fold(builder, |it, (hosts, delay)| it.delay_for(hosts, *delay));
        builder = self.per_host.iter().fold(builder, |it, (hosts, n)| it.per_host_for(hosts, *n));
        self.headers
            .iter()
            .fold(builder, |it, (hosts, name, value)| it.header_for(hosts, name, value))
    }

    pub(crate) fn limit(&self, builder: CrawlBuilder) -> CrawlBuilder {
        self.pages.iter().fold(builder, |it, (hosts, pages)| it.max_pages_for(hosts, *pages))
    }
}
