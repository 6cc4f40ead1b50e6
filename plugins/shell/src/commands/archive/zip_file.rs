use std::io::{self, Cursor, Read, Write};

use chrono::{DateTime, Datelike, Timelike, Utc};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{NO_LINKS, Selection, destination, exclusions, is_excluded, members, unpack_folder};
use crate::call::{About, Call, Done};
use crate::fs::{self, Entry};
use crate::options::{Known, Options};

pub const ZIP: Known = "r|recurse-paths q|quiet j|junk-paths x|exclude= level|#";
pub const UNZIP: Known = "l p t d= o n q j x=";

/// The archive's name and the other operands. All that follows `-x` is a pattern to leave out.
fn operands<'a>(
    call: &Call,
    options: &'a Options,
) -> Done<(&'a str, &'a [String], globset::GlobSet)> {
    let after = call.context.args.iter().skip_while(|arg| *arg != "-x").skip(2);
    let count = after.take_while(|arg| !arg.starts_with('-')).count();
    let (names, more) = options.operands.split_at(options.operands.len().saturating_sub(count));
    let excluded = exclusions(options.values("x").chain(more.iter().map(String::as_str)))?;
    let (archive, names) = names.split_first().ok_or("give the archive's name")?;
    Ok((archive, names, excluded))
}

pub async fn zip(call: &mut Call<'_>, options: Options) -> Done {
    let (archive, names, excluded) = operands(call, &options)?;
    let archive = if fs::base_name(archive).contains('.') {
        archive.to_owned()
    } else {
        format!("{archive}.zip")
    };
    let own_path = bashkit::normalize_path(call.path(&archive).as_ref());
    let mut entries = Vec::new();
    for name in names {
        entries.extend(members(name, call.path(name), options.has("r"), &excluded)?);
    }
    entries.retain_mut(|entry| {
        let name = if options.has("j") {
            entry.name.rsplit('/').next().unwrap_or("")
        } else {
            &entry.name
        };
        entry.name = name.trim_start_matches("./").to_owned();
        !entry.name.is_empty() && bashkit::normalize_path(entry.path.as_ref()) != own_path
    });
    if entries.is_empty() {
        return Err("nothing to do".into());
    }
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    if fs::stat(&call.path(&archive), true).is_ok() {
        let mut old = ZipArchive::new(Cursor::new(call.read(&archive).await?)).about(&archive)?;
        let replaced: std::collections::HashSet<_> =
            entries.iter().map(|entry| &*entry.name).collect();
        for index in 0..old.len() {
            let member = old.by_index_raw(index).about(&archive)?;
            if !replaced.contains(member.name()) {
                writer.raw_copy_file(member).about(&archive)?;
            }
        }
    }
    let level = options.number("level")?;
    for entry in &entries {
        add(&mut writer, entry, level).about(&entry.name)?;
        if !options.has("q") {
            writeln!(call, "  adding: {}", entry.name);
        }
    }
    call.write(&archive, &writer.finish().about(&archive)?.into_inner(), false).await
}

fn add(
    writer: &mut ZipWriter<Cursor<Vec<u8>>>,
    entry: &Entry,
    level: Option<i64>,
) -> io::Result<()> {
    let at = DateTime::<Utc>::from(fs::stat(&entry.path, true)?.modified);
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as u8);
    let time =
        zip::DateTime::from_date_and_time(at.year() as u16, month, day, hour, minute, second);
    let how = SimpleFileOptions::default().last_modified_time(time.unwrap_or_default());
    let how = how.unix_permissions(fs::mode(&entry.path, true)?);
    if entry.kind.is_dir() {
        return Ok(writer.add_directory(&entry.name, how)?);
    }
    let how = match level {
        Some(0) => how.compression_method(zip::CompressionMethod::Stored),
        _ => how.compression_level(level),
    };
    writer.start_file(&entry.name, how)?;
    writer.write_all(&fs::read(&entry.path)?)
}

pub async fn unzip(call: &mut Call<'_>, options: Options) -> Done {
    let (name, wanted, excluded) = operands(call, &options)?;
    let mut archive = ZipArchive::new(Cursor::new(call.read(name).await?)).about(name)?;
    let (mut selection, mode) = (Selection::new(wanted)?, options.choice(&["l", "p", "t"]));
    let is_quiet = options.has("q") || mode == "p";
    if !is_quiet {
        writeln!(call, "Archive:  {name}");
    }
    if mode == "l" {
        writeln!(call, "  Length      Date    Time    Name\n---------  ---------- -----   ----");
    }
    let (mut count, mut total) = (0, 0);
    for index in 0..archive.len() {
        let member = archive.name_for_index(index).unwrap_or_default().to_owned();
        if !selection.takes(&member) || is_excluded(&excluded, &member) {
            continue;
        }
        if mode == "l" {
            let file = archive.by_index_raw(index).about(&member)?;
            let time = file.last_modified().unwrap_or_default().to_string();
            writeln!(call, "{:9}  {time:.16}   {member}", file.size());
            (count, total) = (count + 1, total + file.size());
            continue;
        }
        let extracted = extract(call, &options, &mut archive, index).about(&member);
        if call.check(extracted).await?.is_some() && !is_quiet {
            writeln!(call, "{}: {member}", if mode == "t" { "    testing" } else { "  inflating" });
        }
        call.flush_if_full().await?;
    }
    if mode == "l" {
        let plural = if count == 1 { "" } else { "s" };
        writeln!(call, "---------{:21}-------\n{total:9}{:21}{count} file{plural}", "", "");
    }
    selection.report_missing(call).await
}

fn extract(
    call: &mut Call,
    options: &Options,
    archive: &mut ZipArchive<Cursor<Vec<u8>>>,
    index: usize,
) -> io::Result<()> {
    let (mut file, mut bytes) = (archive.by_index(index)?, Vec::new());
    file.read_to_end(&mut bytes)?;
    if options.has("p") {
        call.out.extend(bytes);
        return Ok(());
    } else if options.has("t") || options.has("j") && file.is_dir() {
        return Ok(());
    }
    let name = if options.has("j") { fs::base_name(file.name()) } else { file.name() };
    let path = destination(&call.path(options.value("d").unwrap_or(".")), name)?;
    let mode = file.unix_mode().filter(|mode| mode & 0o777 != 0).map(|mode| mode & !fs::umask());
    match options.choice(&["o", "n"]) {
        _ if file.is_dir() => unpack_folder(&path, mode),
        _ if file.is_symlink() => Err(io::Error::other(NO_LINKS)),
        "n" if fs::stat(&path, false).is_ok() => Ok(()),
        "" if fs::stat(&path, false).is_ok() => {
            Err(io::Error::other("it exists: -o replaces it, -n keeps it"))
        }
        _ => {
            fs::replace(&path, &bytes, || Ok(mode.unwrap_or(0o666 & !fs::umask())))?;
            mode.map_or(Ok(()), |mode| fs::carry_mode(&path, mode, false))
        }
    }
}
