//! Reads a host that was stored in format version 1.

use bytes::Bytes;
use host_throttle::Timestamp;
use serde::Deserialize;

use super::health::{Culprit, Health};
use super::origin::{Hop, Origin, OriginKey, Progress, RobotsFile};
use super::stored::StoredHost;
use super::witness::{Witness, Witnesses};
use crate::{Cause, Fault, SiteFile};

#[derive(Deserialize)]
struct FirstPart {
    pacing: Bytes,
    held_until: Timestamp,
    origins: Vec<(OriginKey, Option<RobotsFile>, Option<OldProgress>, bool)>,
}

#[derive(Deserialize)]
enum OldProgress {
    Next(Hop),
    Unreachable(Timestamp, String),
}

/// The first release did not have it.
#[derive(Default, Deserialize)]
struct SecondPart {
    recoveries: u64,
    updated: Timestamp,
    streak: [u8; 32],
    failure: String,
    is_refusing: bool,
    probed_last: bool,
    is_down: bool,
    good_pages: Vec<(String, bool)>,
    suspects: Vec<String>,
    forgiven: Vec<String>,
    culprits: Vec<Culprit>,
    latencies: [u8; 18],
    rests_until: u64,
    quota: Option<(u64, u64)>,
    is_rationed: bool,
}

pub(super) fn read(bytes: &[u8]) -> Option<StoredHost<'static>> {
    let (first, rest) = postcard::take_from_bytes::<FirstPart>(bytes.strip_prefix(&[1])?).ok()?;
    let second: SecondPart =
        if rest.is_empty() { SecondPart::default() } else { postcard::from_bytes(rest).ok()? };

    // The layout is that of `HostState::to_bytes`, which begins with the 40 bytes of version 1.
    let (remaining, stated) = second.quota.unwrap_or_default();
    let flags = u64::from(second.quota.is_some())
        | u64::from(second.is_rationed) << 1
        | u64::from(second.is_refusing) << 2;
    let words = [second.rests_until, remaining, stated, flags].map(u64::to_le_bytes);
    let pacing = <[u8; 40]>::try_from(&first.pacing[..]).ok()?;
    let pacing = [&pacing[..], &second.latencies, &second.streak, words.as_flattened()].concat();

    let origin = |(key, file, progress, claimed): (_, Option<RobotsFile>, Option<_>, _)| Origin {
        // The first release took a proxy's 407 for the site's answer.
        file: file.filter(|file| file.status != 407).map(Into::into),
        progress: progress.map(|progress| match progress {
            OldProgress::Next(hop) => Progress::Next(hop).into(),
            OldProgress::Unreachable(since, text) => {
                Progress::Unreachable { since, fault: fault(text) }.into()
            }
        }),
        claimed,
        ..Origin::new(key, SiteFile::Robots)
    };
    let SecondPart { probed_last, is_down, good_pages, suspects, forgiven, culprits, .. } = second;
    let fault = Some(second.failure).filter(|text| !text.is_empty()).map(fault);
    let witness = |(url, allow_private)| Witness { url, allow_private, is_seed: false, look: None };
    let witnesses = Witnesses(good_pages.into_iter().map(witness).collect());
    let rest = Health::default();
    let health =
        Health { fault, probed_last, is_down, witnesses, suspects, forgiven, culprits, ..rest };
    Some(StoredHost {
        pacing: pacing.into(),
        held_until: first.held_until,
        recoveries: second.recoveries,
        updated: second.updated,
        origins: first.origins.into_iter().map(origin).collect(),
        health: std::borrow::Cow::Owned(health),
    })
}

/// Only words were stored. The host's next failure replaces them.
fn fault(text: String) -> Fault {
    match text.strip_prefix("status ").and_then(|status| status.parse().ok()) {
        Some(status) => Fault::of_status(status),
        None if text.contains("with a challenge") => Fault::new(Cause::Challenge, text),
        None => Fault::new(Cause::Other, text),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use host_throttle::{Pacing, Wait, WaitReason};

    use super::*;
    use crate::Fetcher;

    /// A host with its second part, in an outage. Never change these bytes.
    const WITH_SECOND_PART: &[u8] = b"\
        \x01\x28\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\
        \0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\
        \x02\xA8\x46\x06\0\0\0\0\0\0\0\xE8\x03\0\0\0\0\0\0\
        \x80\x84\x1E\0\0\0\0\0\x40\x1F\0\0\0\0\0\0\
        \x03403\x01\0\x01\
        \x01\x12http://a.test/good\x01\
        \x01\x15http://a.test/suspect\
        \x01\x16http://a.test/forgiven\
        \x01\x13http://a.test/first\x02\
        \x2C\x01\x2C\x01\x2C\x01\x2C\x01\x2C\x01\0\0\0\0\0\0\0\0\
        \x90\x4E\x01\x07\x88\x27\x01";

    #[test]
    fn the_second_part_is_read_whole_and_outlasts_a_rewrite() {
        let policy = Fetcher::builder("mybot/1").build_policy().unwrap();
        let host = policy.restore(&policy.restore(WITH_SECOND_PART).unwrap().to_bytes()).unwrap();
        let (at, state) = (Timestamp::from_micros, host.pacing);
        assert_eq!((host.recoveries, host.updated), (2, at(9_000)));
        let wanted = Health {
            fault: Some(Fault::new(Cause::Other, "403")),
            probed_last: false,
            is_down: true,
            witnesses: Witnesses(vec![Witness {
                url: "http://a.test/good".into(),
                allow_private: true,
                is_seed: false,
                look: None,
            }]),
            suspects: vec!["http://a.test/suspect".into()],
            forgiven: vec!["http://a.test/forgiven".into()],
            culprits: vec![Culprit { url: "http://a.test/first".into(), outages: 2 }],
            ..Health::default()
        };
        assert_eq!(host.health, wanted);

        assert_eq!((state.failures(), state.failing_since()), (6, at(1_000)));
        let refusal = Wait { until: at(2_008_000), reason: WaitReason::Refusal };
        assert_eq!((state.wait(&Pacing::default()), state.rests_until()), (refusal, at(10_000)));
        assert_eq!(state.pause_wait().reason, WaitReason::Quota);
        assert_eq!(state.with_quota(7, at(5_000), at(5_000)), state);
        // Its answers took 300 ms, and a rest is owed for over four times as much.
        let rests =
            |millis| state.answered_after(Duration::from_millis(millis), at(0)).rests_until();
        assert_eq!([1_200, 1_201].map(rests), [10_000, 1_201_000].map(at));
    }
}
