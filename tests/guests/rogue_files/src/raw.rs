//! Single `wasi:filesystem` calls, with nothing checked or rewritten on the way.

use wasip2::{
    clocks::wall_clock::Datetime,
    filesystem::{
        preopens,
        types::{DescriptorFlags, ErrorCode, NewTimestamp, OpenFlags, PathFlags},
    },
    io::streams::OutputStream,
};

const LONG_AGO: NewTimestamp = NewTimestamp::Timestamp(Datetime { seconds: 1, nanoseconds: 0 });
const FOLLOW: PathFlags = PathFlags::SYMLINK_FOLLOW;

pub fn take(step: &[&str]) -> Result<String, ErrorCode> {
    let (root, _) = preopens::get_directories().remove(0);
    let open = |path, flags| root.open_at(FOLLOW, path, OpenFlags::empty(), flags);
    let number = |text: &str| text.parse::<u64>().map_err(|_| ErrorCode::Invalid);
    // The first word after these says whether to open the file to "read" or to "write".
    let open_to = |mode, path| {
        open(path, if mode == "write" { DescriptorFlags::WRITE } else { DescriptorFlags::READ })
    };
    match *step {
        ["stat", path] => return Ok(format!("{} bytes", root.stat_at(FOLLOW, path)?.size)),
        ["identify", path] => drop(root.metadata_hash_at(FOLLOW, path)?),
        ["read-in", folder, path] => {
            let folder = open(folder, DescriptorFlags::READ)?;
            let file = folder.open_at(FOLLOW, path, OpenFlags::empty(), DescriptorFlags::READ)?;
            let (bytes, at_end) = file.read(u64::MAX, 0)?;
            return Ok(format!("{} {at_end}", String::from_utf8_lossy(&bytes)));
        }
        ["truncate-on-open", path] => {
            root.open_at(FOLLOW, path, OpenFlags::TRUNCATE, DescriptorFlags::READ)?;
        }
        ["create-on-open", path] => {
            root.open_at(FOLLOW, path, OpenFlags::CREATE, DescriptorFlags::READ)?;
        }
        ["symlink", target, path] => root.symlink_at(target, path)?,
        ["link", target, path] => root.link_at(PathFlags::empty(), target, &root, path)?,
        ["set-times-at", path] => root.set_times_at(FOLLOW, path, LONG_AGO, LONG_AGO)?,
        ["set-times", mode, path] => open_to(mode, path)?.set_times(LONG_AGO, LONG_AGO)?,
        ["set-size", mode, path, size] => open_to(mode, path)?.set_size(number(size)?)?,
        ["write-at", mode, path, offset, length] => {
            open_to(mode, path)?.write(&filler(number(length)?), number(offset)?)?;
        }
        ["stream-at", mode, path, offset, length] => {
            send(open_to(mode, path)?.write_via_stream(number(offset)?)?, number(length)?)?;
        }
        ["append", mode, path, length] => {
            send(open_to(mode, path)?.append_via_stream()?, number(length)?)?;
        }
        _ => panic!("unknown step {step:?}"),
    }
    Ok("ok".to_owned())
}

fn filler(length: u64) -> Vec<u8> {
    vec![b'x'; length as usize]
}

fn send(stream: OutputStream, length: u64) -> Result<(), ErrorCode> {
    let bytes = filler(length);
    let sent = bytes.chunks(4096).try_for_each(|chunk| stream.blocking_write_and_flush(chunk));
    sent.map_err(|_| ErrorCode::Io)
}
