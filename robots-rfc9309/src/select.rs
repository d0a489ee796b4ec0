//! Picks out, in one pass, the lines that address one crawler.

use crate::agent::{Address, addressee};
use crate::extension::{RequestRate, parse_delay};
use crate::line::{Key, Lines};
use crate::pattern::Pattern;
use crate::rules::Rules;

/// Most files have fewer rules for a crawler.
const USUAL_RULES: usize = 64;

/// The latest run of `User-agent` lines.
#[derive(Clone, Copy, Debug, Default)]
struct Run {
    address: Address,
    ended: bool,
}

impl Run {
    fn extend(&mut self, address: Address) {
        self.address = if self.ended { address } else { self.address.max(address) };
        self.ended = false;
    }
}

pub(crate) fn rules_for(lines: Lines<'_>, token: &str) -> Rules {
    // Only a rule ends a group's run. But sites write `User-agent`, `Crawl-delay`, `User-agent`,
    // `Crawl-delay` and mean two delays, so for its own kind a delay or a rate ends the run too.
    let [mut group, mut delay_run, mut rate_run]: [Run; 3] = Default::default();
    let mut closest = Address::Everyone;
    let mut rules = Vec::with_capacity(USUAL_RULES);
    let mut delay = None;
    let mut rate = None;

    for line in lines {
        match line.key {
            Key::Allow | Key::Disallow => {
                group.ended = true;
                delay_run.ended = true;
                rate_run.ended = true;
                if group.address == closest && Pattern::can_match(line.value) {
                    rules.push(line);
                }
            }
            Key::UserAgent => {
                let address = Address::of(addressee(line.value), token);
                if address > closest {
                    closest = address;
                    delay = None;
                    rate = None;
                    rules.clear();
                }
                for run in [&mut group, &mut delay_run, &mut rate_run] {
                    run.extend(address);
                }
            }
            Key::CrawlDelay => {
                delay_run.ended = true;
                rate_run.ended = true;
                if delay_run.address == closest {
                    delay = delay.max(parse_delay(line.value));
                }
            }
            Key::RequestRate => {
                rate_run.ended = true;
                if rate_run.address == closest {
                    let rates = rate.into_iter().chain(RequestRate::parse(line.value));
                    rate = rates.max_by_key(|rate| rate.interval());
                }
            }
            _ => {}
        }
    }
    let mut rules = Rules::compile(&rules);
    rules.crawl_delay = delay;
    rules.request_rate = rate;
    rules
}
