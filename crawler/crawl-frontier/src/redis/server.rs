//! The connection: one server or a Cluster, and scripts that reload themselves.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use redis::cluster::{ClusterClient, ClusterClientBuilder, ClusterConnection};
use redis::cluster_routing::{RoutingInfo, SingleNodeRoutingInfo};
use redis::{
    Client, Cmd, Connection, ConnectionAddr, FromRedisValue, InfoDict, RedisError, RedisResult,
    Value,
};

use super::script::Call;
use super::writes::{Replicas, online};
use crate::{Error, ErrorKind, Result};

const TIMEOUT: Duration = Duration::from_secs(5);

/// A node's host and port, as in `127.0.0.1:6379`.
pub(super) type Node = String;

/// The connection is `None` after a failure, until the next call connects again.
#[allow(clippy::large_enum_variant, reason = "there is one to a handle")]
enum Link {
    Single(Option<Connection>),
    /// A connection keeps asking a dead node for its slots. A new one learns who has them now.
    Cluster(ClusterClient, Option<ClusterConnection>),
}

/// Whether the keys that a connection writes expire. Redis's `volatile-*` policies evict only those.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keys {
    Lasting,
    Expiring,
}

pub(super) struct Server {
    client: Client,
    link: Link,
    /// The node that the user named, without the password.
    address: Node,
    pub(super) replicas: Option<Replicas>,
    /// Whether the server allows waiting for its replicas.
    pub(super) may_wait: bool,
    pub(super) warnings: Vec<String>,
    /// A call has failed, so Redis may have restarted or failed over, and lost its last writes.
    pub(super) shaken: bool,
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
    if (1..=64).contains(&name.len()) && name.bytes().all(allowed) {
        return Ok(());
    }
    let message = "a name in Redis has 1 to 64 letters, digits, `-`, `_` and `.`";
    Err(Error::new(ErrorKind::Invalid, message))
}

fn open(client: &Client) -> RedisResult<Connection> {
    let connection = client.get_connection_with_timeout(TIMEOUT)?;
    connection.set_read_timeout(Some(TIMEOUT))?;
    connection.set_write_timeout(Some(TIMEOUT))?;
    Ok(connection)
}

/// The address of a node in the answer to `CLUSTER SLOTS`, to be reached as `first` is.
fn address_of(node: &Value, first: &ConnectionAddr) -> Option<ConnectionAddr> {
    let [name, number, ..] = node.as_sequence()? else { return None };
    let mut address = first.clone();
    let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }) =
        &mut address
    else {
        return None;
    };
    *port = u16::from_redis_value_ref(number).ok()?;
    // No name stands for the host that was asked.
    match String::from_redis_value_ref(name).unwrap_or_default().as_str() {
        "" => {}
        "?" => return None,
        name => *host = name.into(),
    }
    Some(address)
}

fn translate(address: &str, error: &RedisError) -> Error {
    use redis::ErrorKind::{AuthenticationFailed, InvalidClientConfig, UnexpectedReturnType};
    let kind = match (error.kind(), error.code()) {
        (AuthenticationFailed | InvalidClientConfig | UnexpectedReturnType, _)
        | (_, Some("ERR" | "WRONGTYPE" | "NOAUTH" | "NOPERM" | "WRONGPASS")) => ErrorKind::Other,
        _ => ErrorKind::Unavailable,
    };
    Error::new(kind, format!("Redis at {address}: {error}"))
}

impl Server {
    pub(super) fn connect(url: &str, keys: Keys) -> Result<Self> {
        let hint = "a Redis URL looks like redis://:password@host:6379/0, or rediss:// for TLS";
        let client = Client::open(url).map_err(|_| Error::new(ErrorKind::Invalid, hint))?;
        // If the program has chosen its cryptography, that stands.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        if matches!(client.get_connection_info().addr(), ConnectionAddr::TcpTls { .. }) {
            let _ = rustls::crypto::ring::default_provider().install_default();
        }
        let mut server = Self::single(client);

        let started = Instant::now();
        let info = loop {
            let info: InfoDict = server.command(&redis::cmd("INFO"))?;
            if info.get::<u8>("loading") != Some(1) || started.elapsed() > 12 * TIMEOUT {
                break info;
            }
            std::thread::sleep(Duration::from_millis(50));
        };
        server.check(&info, keys)?;
        if info.get::<u8>("cluster_enabled") == Some(1) {
            server.join_cluster(keys)?;
        }
        Ok(server)
    }

    fn single(client: Client) -> Self {
        let address = client.get_connection_info().addr().to_string();
        Self {
            client,
            link: Link::Single(None),
            address,
            replicas: None,
            may_wait: true,
            warnings: Vec::new(),
            shaken: false,
        }
    }

    /// Checks every node that answers, and remembers them all, since the first may die.
    fn join_cluster(&mut self, keys: Keys) -> Result<()> {
        let first = self.client.get_connection_info().clone();
        let mut nodes = vec![first.clone()];
        let ranges: Vec<Vec<Value>> = self.command(redis::cmd("CLUSTER").arg("SLOTS"))?;
        for node in ranges.iter().flat_map(|range| range.iter().skip(2)) {
            let Some(address) = address_of(node, first.addr()) else { continue };
            if nodes.iter().all(|known| *known.addr() != address) {
                nodes.push(first.clone().set_addr(address));
            }
        }
        for client in nodes.iter().skip(1).cloned().flat_map(Client::open) {
            let mut node = Self::single(client);
            let Ok(info) = node.command::<InfoDict>(&redis::cmd("INFO")) else { continue };
            node.check(&info, keys)?;
            self.may_wait &= node.may_wait;
            node.warnings.retain(|warning| !self.warnings.contains(warning));
            self.warnings.append(&mut node.warnings);
        }
        let client = ClusterClientBuilder::new(nodes)
            .connection_timeout(TIMEOUT)
            .response_timeout(TIMEOUT)
            .retries(3)
            .min_retry_wait(20)
            .max_retry_wait(100)
            .build()
            .map_err(|error| translate(&self.address, &error))?;
        self.link = Link::Cluster(client, None);
        Ok(())
    }

    fn check(&mut self, info: &InfoDict, keys: Keys) -> Result<()> {
        let refuse =
            |why| Err(Error::new(ErrorKind::Other, format!("Redis at {} {why}", self.address)));
        let version: String = info.get("redis_version").unwrap_or_default();
        let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        if major.is_some_and(|major| major < 7) {
            return refuse(format!("is version {version}, and 7 or later is needed"));
        }
        let is_safe = |policy: &str| {
            policy == "noeviction" || keys == Keys::Lasting && policy.starts_with("volatile-")
        };
        let policy = info.get::<String>("maxmemory_policy");
        if let Some(policy) = policy.filter(|policy| !is_safe(policy)) {
            return refuse(format!(
                "may drop keys, since its maxmemory-policy is {policy}; set it to noeviction"
            ));
        }
        // Hosted servers often forbid CONFIG.
        let sync: Option<(String, String)> =
            self.command(redis::cmd("CONFIG").arg(&["GET", "appendfsync"])).ok();
        self.check_waiting(info)?;
        if info.get::<u8>("aof_enabled") != Some(1) {
            self.warnings.push(
                "Redis has appendonly off, so it forgets URLs and pauses if it stops; turn it on"
                    .into(),
            );
        } else if let Some((_, sync)) = sync.filter(|(_, sync)| sync != "always") {
            self.warnings.push(format!("Redis has appendfsync {sync}, so a power cut can undo its last writes; set it to always"));
        }
        Ok(())
    }

    /// Finds out whether a primary allows `WAIT`, as a hosted one may not.
    fn check_waiting(&mut self, info: &InfoDict) -> Result<()> {
        if info.get::<String>("role").is_none_or(|role| role != "master") {
            return Ok(());
        }
        // For no replica, it returns at once.
        match self.command::<usize>(redis::cmd("WAIT").arg((0, 1))) {
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            answer => self.may_wait = answer.is_ok(),
        }
        if !self.may_wait && online(info) > 0 {
            let warning = "Redis forbids WAIT, so a failover can undo its last writes; allow it";
            self.warnings.push(warning.into());
        }
        Ok(())
    }

    fn on_single<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> RedisResult<T>,
    ) -> RedisResult<T> {
        let Link::Single(slot) = &mut self.link else { return work(&mut open(&self.client)?) };
        let mut connection = slot.take().map_or_else(|| open(&self.client), Ok)?;
        // After an error, a late reply could be taken for that of the next call.
        work(&mut connection).inspect(|_| *slot = Some(connection))
    }

    /// A Cluster's client finds the node by itself, unless it is given a `route`.
    fn raw(&mut self, command: &Cmd, route: Option<RoutingInfo>) -> RedisResult<Value> {
        match &mut self.link {
            Link::Cluster(client, slot) => {
                let mut connection = slot.take().map_or_else(|| client.get_connection(), Ok)?;
                match route {
                    Some(route) => connection.route_command(command, route),
                    None => command.query(&mut connection),
                }
                .inspect(|_| *slot = Some(connection))
            }
            Link::Single(_) => self.on_single(|connection| command.query(connection)),
        }
    }

    fn fail(&mut self, error: &RedisError) -> Error {
        self.shaken = true;
        self.replicas = None;
        translate(&self.address, error)
    }

    fn parse<T: FromRedisValue>(&mut self, value: RedisResult<Value>) -> Result<T> {
        let value = value.and_then(Value::extract_error).map_err(|error| self.fail(&error))?;
        T::from_redis_value(value).map_err(|_| {
            Error::new(ErrorKind::Damaged, format!("Redis at {} holds damaged data", self.address))
        })
    }

    pub(super) fn command<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T> {
        let value = self.raw(command, None);
        self.parse(value)
    }

    /// Sends a command without keys to one primary.
    pub(super) fn ask<T: FromRedisValue>(&mut self, primary: &str, command: &Cmd) -> Result<T> {
        let route = primary.rsplit_once(':').and_then(|(host, port)| {
            let host = host.into();
            let port = port.parse().ok()?;
            Some(RoutingInfo::SingleNode(SingleNodeRoutingInfo::ByAddress { host, port }))
        });
        let value = self.raw(command, route);
        self.parse(value)
    }

    /// Each primary's answer to a command that a Cluster's client sends to them all.
    pub(super) fn ask_primaries<T: FromRedisValue>(
        &mut self,
        command: &Cmd,
    ) -> Result<BTreeMap<Node, T>> {
        match self.link {
            Link::Cluster(..) => self.command(command),
            Link::Single(_) => Ok([(self.address.clone(), self.command(command)?)].into()),
        }
    }

    pub(super) fn call<T: FromRedisValue>(&mut self, call: &Call) -> Result<T> {
        let value = self.raw(&call.command, None);
        self.finish(call, value)
    }

    /// On one server, in one round trip.
    pub(super) fn calls<T: FromRedisValue>(&mut self, calls: &[Call]) -> Result<Vec<T>> {
        if calls.len() < 2 || matches!(self.link, Link::Cluster(..)) {
            return calls.iter().map(|call| self.call(call)).collect();
        }
        let packed: Vec<Vec<u8>> =
            calls.iter().map(|call| call.command.get_packed_command()).collect();
        let values = self.on_single(|connection| {
            connection.send_packed_command(&packed.concat())?;
            calls.iter().map(|_| connection.recv_response()).collect::<RedisResult<Vec<Value>>>()
        });
        let values = values.map_err(|error| self.fail(&error))?;
        calls.iter().zip(values).map(|(call, value)| self.finish(call, Ok(value))).collect()
    }

    fn finish<T: FromRedisValue>(&mut self, call: &Call, value: RedisResult<Value>) -> Result<T> {
        match value.and_then(Value::extract_error) {
            Err(error) if error.code() == Some("NOSCRIPT") => {
                // It may be all that shows of a restart, if the Cluster's client connected again.
                self.shaken = true;
                self.command(&call.with_source())
            }
            value => self.parse(value),
        }
    }
}
