//! Holds bubblewrap back until a jail is safe to enter.
//!
//! Bubblewrap reads its end of the gate to the end. A pipe would end too if Paddock were killed, and
//! the program would then run with nothing masked. A socket that is closed with a byte unread gives
//! its peer an error instead, at which bubblewrap gives up.

use std::{
    io::{self, Read, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
};

pub(super) struct Gate(UnixStream);

impl Gate {
    /// Returns bubblewrap's end too.
    pub fn new() -> io::Result<(Self, UnixStream)> {
        let (ours, mut theirs) = UnixStream::pair()?;
        theirs.write_all(&[0])?;
        Ok((Self(ours), theirs))
    }

    pub fn open(mut self) -> io::Result<()> {
        self.0.read_exact(&mut [0])?;
        self.0.shutdown(Shutdown::Write)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gate_that_was_opened_can_be_read_to_its_end() {
        let (gate, mut end) = Gate::new().unwrap();
        gate.open().unwrap();
        assert_eq!(end.read(&mut [0]).unwrap(), 0);

        let (gate, mut end) = Gate::new().unwrap();
        drop(gate);
        assert_eq!(end.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::ConnectionReset);
    }
}
