//! The network guard, against real guests and loopback servers.
