//! The guard against private addresses, for a request that another client sends.

use std::sync::Arc;

use crate::net::Dns;
use crate::{Error, Network, Request, check_address, host_name, offload};

/// Looks names up as the ready clients do.
#[derive(Clone, Debug)]
pub struct NameGuard(Arc<Dns>);

impl NameGuard {
    /// With the network's resolver.
    pub fn new(network: &Network) -> Self {
        Self(network.dns())
    }

    /// A name that cannot be resolved passes, since a proxy or the client may know it.
    ///
    /// # Errors
    /// If the request may not go to a private address, and its host has one.
    pub async fn check(&self, request: &Request) -> Result<(), Error> {
        if request.allow_private {
            return Ok(());
        }
        let (dns, name) = (Arc::clone(&self.0), host_name(&request.url).to_owned());
        let addresses = offload(move || dns.known(&name).or_else(|| dns.look_up(&name).ok())).await;
        addresses.into_iter().flatten().try_for_each(|address| check_address(address, false))
    }
}
