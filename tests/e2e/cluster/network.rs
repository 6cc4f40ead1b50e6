//! Test hosts in network namespaces, joined by a bridge that has no route to anywhere else.

use std::{env, net::SocketAddr, process::Command};

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    runtime::Runtime,
};

use super::fixtures::wrap;
use crate::support::{Has, Running};

const INSIDE: &str = "PADDOCK_TEST_IN_NAMESPACE";
/// The bridge's own address, at which hosts reach the test's servers.
const HUB: &str = "10.77.0.1";

pub struct Network(Runtime);

/// The last part of its address.
#[derive(Clone, Copy)]
pub struct Host(u8);

/// Runs the test of this `name` again in namespaces of its own, where it calls `test`. All that it
/// sets up goes with them.
pub fn in_own_network(name: &str, test: impl FnOnce(&Network)) {
    if env::var_os(INSIDE).is_some() {
        shell(&format!(
            "mount -t tmpfs none /run; ip link set lo up; ip link add hub type bridge
            ip address add {HUB}/24 dev hub; ip link set hub up"
        ));
        return test(&Network(Runtime::new().unwrap()));
    }
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--net", "--mount"]).arg(env::current_exe().unwrap());
    let output = again.args(["--exact", name, "--ignored"]).env(INSIDE, "1").output().unwrap();
    let output = [output.stdout, output.stderr].concat();
    String::from_utf8_lossy(&output).has("1 passed");
}

impl Network {
    pub fn add_host(&self, number: u8) -> Host {
        let host = Host(number);
        shell(&format!(
            "ip netns add {number}
            ip link add to{number} master hub up type veth peer name eth0 netns /run/netns/{number}"
        ));
        let address = host.address();
        host.shell(&format!(
            "ip link set lo up; ip address add {address}/24 dev eth0; ip link set eth0 up"
        ));
        host
    }

    /// Where hosts reach the test's server that listens on `loopback`.
    pub fn expose(&self, loopback: SocketAddr) -> SocketAddr {
        let listener = self.0.block_on(TcpListener::bind((HUB, 0))).unwrap();
        let address = listener.local_addr().unwrap();
        self.0.spawn(async move {
            while let Ok((mut outer, _)) = listener.accept().await {
                tokio::spawn(async move {
                    copy_bidirectional(&mut outer, &mut TcpStream::connect(loopback).await?).await
                });
            }
        });
        address
    }
}

impl Host {
    pub fn address(self) -> String {
        format!("10.77.0.{}", self.0)
    }

    /// `command`, to be run on this host.
    pub fn command(self, command: &Command) -> Command {
        wrap(self.enter(), command)
    }

    /// Drops every packet between the two, without telling either.
    pub fn cut_off_from(self, other: Self) {
        let other = other.address();
        self.shell(&format!(
            "nft 'add table ip cut
            add chain ip cut in {{ type filter hook input priority 0; }}
            add rule ip cut in ip saddr {other} drop
            add chain ip cut out {{ type filter hook output priority 0; }}
            add rule ip cut out ip daddr {other} drop'"
        ));
    }

    pub fn reconnect(self) {
        self.shell("nft delete table ip cut");
    }

    fn shell(self, script: &str) {
        Running::start(self.enter().args(["sh", "-ec", script]), "").finish().ok();
    }

    fn enter(self) -> Command {
        let mut command = Command::new("nsenter");
        command.arg(format!("--net=/run/netns/{}", self.0));
        command
    }
}

fn shell(script: &str) {
    Running::start(Command::new("sh").args(["-ec", script]), "").finish().ok();
}
