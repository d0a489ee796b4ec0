//! When the jar is asked, and when it is filled.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};

use http::header::{self, Entry};

use super::job::Job;
use super::policy::Policy;
use crate::{Error, Request, Response, Timestamp};

impl Policy {
    pub(super) fn add_cookies(&self, job: &mut Job, request: &mut Request, now: Timestamp) {
        let Some(jar) = &self.settings.jar else { return };
        job.cookies_taken = Some(Arc::default());
        let mut jar = jar.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = jar.header(&request.wire.url, &request.wire.headers, now.into()) {
            Arc::make_mut(&mut request.wire.headers).insert(header::COOKIE, value);
        }
    }

    /// Takes the cookies of an answer, even if its body has failed, and marks them as sensitive.
    pub(super) fn take_cookies(
        &self,
        job: &mut Job,
        mut result: Result<Response, Error>,
        now: Timestamp,
    ) -> Result<Response, Error> {
        let Some(jar) = &self.settings.jar else { return result };
        let headers = match &mut result {
            Ok(response) => &mut response.headers,
            Err(Error { head: Some(head), .. }) => &mut head.headers,
            Err(_) => return result,
        };
        if let Entry::Occupied(mut values) = headers.entry(header::SET_COOKIE) {
            values.iter_mut().for_each(|value| value.set_sensitive(true));
        }
        // A shared store may have this step taken again, when the jar has newer values.
        if job.cookies_taken.take().is_none_or(|taken| taken.swap(true, Relaxed)) {
            return result;
        }
        let mut jar = jar.lock().unwrap_or_else(PoisonError::into_inner);
        jar.take(job.asked_url(), headers, now.into());
        result
    }
}
