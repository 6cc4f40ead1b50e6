use std::io::{self, Read};
use std::time::{Duration, UNIX_EPOCH};

use chrono::DateTime;
use tar::{Archive, Builder, EntryType, Header};

use super::{NO_LINKS, Selection, destination, exclusions, is_excluded, members, unpack_folder};
use crate::call::{About, Call, Done};
use crate::commands::chmod::letters;
use crate::commands::compress::{pack, unpack};
use crate::fs::{self, Entry, FileType};
use crate::options::{Known, Options};

pub const TAR: Known = "c|create x|extract|get t|list f|file= C|directory= z|gzip|gunzip j|bzip2 \
    J|xz zstd a|auto-compress v|verbose O|to-stdout k|keep-old-files strip-components= exclude= \
    wildcards no-same-owner p|preserve-permissions|same-permissions no-same-permissions overwrite";

/// Turns the old form `tar czf NAME` into options.
pub fn with_dashes(args: &[String]) -> Vec<String> {
    let Some((letters, rest)) = args.split_first().filter(|(first, _)| !first.starts_with('-'))
    else {
        return args.to_vec();
    };
    let (mut rest, mut dashed) = (rest.iter().cloned(), Vec::new());
    for letter in letters.chars() {
        dashed.push(format!("-{letter}"));
        dashed.extend("fC".contains(letter).then(|| rest.next()).flatten());
    }
    dashed.extend(rest);
    dashed
}

pub async fn tar(call: &mut Call<'_>, options: Options) -> Done {
    if options.values("C").count() > 1 {
        return Err("-C may be given only once here, and holds for all names".into());
    }
    let archive = options.value("f").unwrap_or("-");
    let folder = call.path(options.value("C").unwrap_or("."));
    match options.choice(&["c", "x", "t"]) {
        "" => Err("give -c, -x or -t".into()),
        "c" => create(call, &options, archive, &folder).await,
        _ => {
            let (reader, _) = unpack(call.read(archive).await?).about(archive)?;
            let (mut selection, mut failures) = (Selection::new(&options.operands)?, Vec::new());
            fs::stat(&folder, true).about(&folder)?;
            let read = read(call, &options, reader, &folder, &mut selection, &mut failures);
            for failure in failures {
                call.fail(failure).await?;
            }
            read.about(archive)?;
            selection.report_missing(call).await
        }
    }
}

async fn create(call: &mut Call<'_>, options: &Options, archive: &str, folder: &str) -> Done {
    if options.operands.is_empty() {
        return Err("refusing to create an empty archive".into());
    }
    let (excluded, mut builder) =
        (exclusions(options.values("exclude"))?, Builder::new(Vec::new()));
    let own_path = bashkit::normalize_path(call.path(archive).as_ref());
    for name in &options.operands {
        let path = if name.starts_with('/') { name.clone() } else { fs::join(folder, name) };
        for entry in members(name, path, true, &excluded)? {
            if entry.name.is_empty() || bashkit::normalize_path(entry.path.as_ref()) == own_path {
                continue;
            }
            append(&mut builder, &entry).about(&entry.name)?;
            if options.has("v") && archive != "-" {
                writeln!(call, "{}", entry.name);
            }
        }
    }
    let bytes = builder.into_inner()?;
    let bytes = match (options.choice(&["z", "j", "J", "zstd", "a"]), archive.rsplit('.').next()) {
        ("z", _) | ("a", Some("gz" | "tgz")) => pack(&bytes, "gz", 6)?,
        ("j", _) | ("a", Some("bz2")) => pack(&bytes, "bz2", 9)?,
        ("J", _) | ("a", Some("xz")) => pack(&bytes, "xz", 6)?,
        ("zstd", _) | ("a", Some("zst")) => pack(&bytes, "zst", 6)?,
        _ => bytes,
    };
    if archive == "-" { call.send(&bytes).await } else { call.write(archive, &bytes, false).await }
}

fn append(builder: &mut Builder<Vec<u8>>, entry: &Entry) -> io::Result<()> {
    let (kind, bytes) = match entry.kind {
        FileType::Directory => (EntryType::Directory, Vec::new()),
        FileType::Symlink => (EntryType::Symlink, Vec::new()),
        _ => (EntryType::Regular, fs::read(&entry.path)?),
    };
    let modified = fs::stat(&entry.path, false)?.modified;
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(bytes.len() as u64);
    header.set_mode(fs::mode(&entry.path, false)?);
    header.set_mtime(modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs());
    header.set_uid(0);
    header.set_gid(0);
    match kind {
        EntryType::Symlink => {
            builder.append_link(&mut header, &entry.name, fs::read_link(&entry.path)?)
        }
        _ => builder.append_data(&mut header, &entry.name, bytes.as_slice()),
    }
}

/// Lists or unpacks.
fn read(
    call: &mut Call,
    options: &Options,
    reader: impl Read,
    folder: &str,
    selection: &mut Selection,
    failures: &mut Vec<String>,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let excluded = exclusions(options.values("exclude"))?;
    let stripped = options.number("strip-components")?.unwrap_or(0);
    let mut archive = Archive::new(reader);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = String::from_utf8(entry.path_bytes().into_owned())?;
        let (kind, time) = (entry.header().entry_type(), entry.header().mtime().unwrap_or(0));
        if kind.is_pax_global_extensions()
            || !selection.takes(&name)
            || is_excluded(&excluded, &name)
        {
            continue;
        }
        if options.has("t") && options.has("v") {
            put_details(call, entry.header(), entry.size())?;
        }
        if options.has("t") || options.has("v") && !options.has("O") {
            writeln!(call, "{name}");
        }
        let rest = name.splitn(stripped + 1, '/').nth(stripped).filter(|rest| !rest.is_empty());
        let Some(rest) = rest.filter(|_| !options.has("t")) else { continue };
        let mut bytes = Vec::new();
        if entry.read_to_end(&mut bytes)? as u64 != entry.size() {
            return Err("it ends too early".into());
        }
        if options.has("O") {
            call.out.extend(bytes);
            continue;
        }
        let mode = entry.header().mode()? & !if options.has("p") { 0 } else { fs::umask() };
        let unpacked = destination(folder, rest).and_then(|path| match kind {
            EntryType::Directory => unpack_folder(&path, Some(mode)),
            _ if options.has("k") && fs::stat(&path, false).is_ok() => {
                Err(fs::error(io::ErrorKind::AlreadyExists))
            }
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                fs::replace(&path, &bytes, || Ok(mode))?;
                fs::carry_mode(&path, mode, false)?;
                fs::set_modified(&path, UNIX_EPOCH + Duration::from_secs(time.min(u32::MAX.into())))
            }
            _ => Err(io::Error::other(NO_LINKS)),
        });
        failures.extend(unpacked.about(&name).err());
    }
    // A compressed stream's checksum comes at its very end.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(())
}

fn put_details(call: &mut Call, header: &Header, size: u64) -> io::Result<()> {
    let letter = match header.entry_type() {
        EntryType::Directory => 'd',
        EntryType::Symlink => 'l',
        EntryType::Link => 'h',
        _ => '-',
    };
    let named = |name: Result<Option<&str>, _>, id: io::Result<u64>| match name {
        Ok(Some(name)) if !name.is_empty() => name.to_owned(),
        _ => id.unwrap_or(0).to_string(),
    };
    let owner = format!(
        "{}/{}",
        named(header.username(), header.uid()),
        named(header.groupname(), header.gid())
    );
    let time =
        DateTime::from_timestamp(header.mtime()? as i64, 0).unwrap_or_default().format("%F %R");
    let width = 18_usize.saturating_sub(owner.len());
    write!(call, "{letter}{} {owner} {size:width$} {time} ", letters(header.mode()?));
    Ok(())
}
