//! `cp`, `mv`, `rm` and `mkdir`.

use std::collections::HashMap;
use std::io::{self, ErrorKind};

use bashkit::normalize_path;

use super::chmod::changed;
use crate::call::{About, Call, Done, is_stream};
use crate::fs::{self, Entry, FileType, Walk};
use crate::options::{Known, Options};

pub const CP: Known = "r|R|recursive a|archive p f|force n|no-clobber u|update v|verbose \
    L|dereference t|target-directory= T|no-target-directory parents";
pub const MV: Known = "f|force n|no-clobber u|update v|verbose t|target-directory= \
    T|no-target-directory";
pub const RM: Known = "r|R|recursive f|force d|dir v|verbose";

/// Each source with the name that it is to get.
fn pairs<'a>(call: &Call, options: &'a Options) -> Result<Vec<(&'a str, String)>, String> {
    let (target, sources) = match (options.value("t"), options.operands.split_last()) {
        (Some(target), Some(_)) => (target, options.operands.as_slice()),
        (None, Some((target, sources))) if !sources.is_empty() => (target.as_str(), sources),
        _ => return Err("give a source and a destination".into()),
    };
    let is_folder = !options.has("T") && !is_stream(target) && fs::is_dir(&call.path(target));
    if !is_folder && (sources.len() > 1 || options.has("t") || options.has("parents")) {
        return Err(format!("target '{target}' is not a directory"));
    }
    let destination = |source: &str| match is_folder {
        true if options.has("parents") => fs::join(target, source.trim_start_matches('/')),
        true => fs::join(target, fs::base_name(source)),
        false => target.to_owned(),
    };
    Ok(sources.iter().map(|source| (source.as_str(), destination(source))).collect())
}

/// The source that each destination was made from.
#[derive(Default)]
struct Written(HashMap<String, String>);

impl Written {
    /// As GNU's commands do, refuses to let one source overwrite another.
    fn claim(&mut self, from: &str, to: &str) -> Result<(), &'static str> {
        match self.0.entry(to.to_owned()).or_insert_with(|| from.to_owned()) {
            earlier if earlier == from => Ok(()),
            _ => Err("will not overwrite a file that this command has just made"),
        }
    }
}

fn check_apart(from: &str, to: &str) -> Result<(), &'static str> {
    match normalize_path(to.as_ref()).starts_with(normalize_path(from.as_ref())) {
        true => Err("the destination is the source, or inside it"),
        false => Ok(()),
    }
}

/// Whether `-n` or `-u` leaves the destination as it is.
fn is_kept(options: &Options, from: &str, to: &str) -> bool {
    let modified = |path| fs::stat(path, true).ok().map(|stat| stat.modified);
    options.choice(&["f", "n"]) == "n" && modified(to).is_some()
        || options.has("u") && modified(to).is_some_and(|time| Some(time) >= modified(from))
}

pub async fn cp(call: &mut Call<'_>, options: Options) -> Done {
    let (is_recursive, mut written) = (options.has("r") || options.has("a"), Written::default());
    for (source, destination) in pairs(call, &options)? {
        if is_stream(source) || is_stream(&destination) {
            let bytes = call.read(source).await?;
            call.write(&destination, &bytes, false).await?;
            continue;
        }
        let (from, to) = (call.path(source), call.path(&destination));
        let subject = format!("cannot copy '{source}' to '{destination}'");
        let walk = check_apart(&from, &to).about(&subject).and_then(|()| {
            // Only a file claims its destination, since folders of one name are merged.
            if fs::stat(&from, true).is_ok_and(|it| it.kind.is_file())
                && !is_kept(&options, &from, &to)
            {
                written.claim(&from, &to).about(&subject)?;
            }
            Walk::new(source, from.clone(), !is_recursive || options.has("L"))
                .about(format_args!("cannot stat '{source}'"))
        });
        let Some(mut walk) = call.check(walk).await? else { continue };
        if options.has("parents") {
            fs::create_parents(&to).about(&subject)?;
        }
        while let Some(entry) = walk.next() {
            if entry.kind.is_dir() && !is_recursive {
                call.fail(format!("-r not specified; omitting directory '{source}'")).await?;
                continue;
            }
            let below = entry.path[from.len()..].trim_start_matches('/');
            let [target, shown] = [&to, &destination]
                .map(|top| if below.is_empty() { top.clone() } else { fs::join(top, below) });
            let name = entry.name.clone();
            let copied = copy(&mut walk, entry, &target, &options)
                .about(format_args!("cannot copy '{name}' to '{shown}'"));
            if call.check(copied).await? == Some(true) && options.has("v") {
                writeln!(call, "'{name}' -> '{shown}'");
            }
        }
    }
    Ok(())
}

/// Returns whether it made or changed anything.
fn copy(walk: &mut Walk, mut entry: Entry, to: &str, options: &Options) -> io::Result<bool> {
    if options.has("L") {
        entry.follow_link();
    }
    let preserves = options.has("p") || options.has("a");
    // What exists keeps its own mode, unless that of the source is to be preserved.
    let copy_mode = |is_new: bool| {
        if !is_new && !preserves {
            return Ok(());
        }
        let mask = if preserves { 0 } else { fs::umask() };
        fs::carry_mode(to, fs::mode(&entry.path, true)? & !mask, entry.kind.is_dir())
    };
    match entry.kind {
        FileType::Directory => {
            let is_new = !fs::is_dir(to);
            if is_new {
                fs::create_dir(to)?;
            }
            // What is in it may be writable even if its own mode is not.
            let carried = copy_mode(is_new);
            walk.enter(&entry)?;
            carried.map(|()| is_new)
        }
        FileType::File if is_kept(options, &entry.path, to) => Ok(false),
        FileType::File => {
            // All of it first: through a link, the two may be one file.
            let bytes = fs::read(&entry.path)?;
            let is_new = !preserves && fs::stat(to, true).is_err();
            if options.has("f") {
                fs::replace(to, &bytes, || Ok(fs::mode(&entry.path, true)? & !fs::umask()))?;
            } else {
                fs::write(to, &bytes)?;
            }
            copy_mode(is_new)?;
            if preserves {
                fs::set_modified(to, fs::stat(&entry.path, true)?.modified)?;
            }
            Ok(true)
        }
        FileType::Symlink => {
            Err(io::Error::other("links cannot be made here: -L copies what they point to"))
        }
        FileType::Fifo => Err(io::Error::other("it is not a regular file")),
    }
}

pub async fn mv(call: &mut Call<'_>, options: Options) -> Done {
    let mut written = Written::default();
    for (source, destination) in pairs(call, &options)? {
        let (from, to) = (call.path(source), call.path(&destination));
        if is_kept(&options, &from, &to) {
            continue;
        }
        let subject = format!("cannot move '{source}' to '{destination}'");
        let moved = check_apart(&from, &to).about(&subject).and_then(|()| {
            if to.ends_with('/') && !fs::is_dir(&from) {
                return Err(fs::error(ErrorKind::NotADirectory)).about(&subject);
            }
            if fs::stat(&from, false).is_ok() {
                written.claim(&from, &to).about(&subject)?;
            }
            fs::rename(from.trim_end_matches('/'), to.trim_end_matches('/')).about(&subject)
        });
        if call.check(moved).await?.is_some() && options.has("v") {
            writeln!(call, "renamed '{source}' -> '{destination}'");
        }
    }
    Ok(())
}

pub async fn rm(call: &mut Call<'_>, options: Options) -> Done {
    if options.operands.is_empty() && !options.has("f") {
        return Err("missing operand".into());
    }
    for name in &options.operands {
        if !name.is_empty() && matches!(fs::base_name(name), "" | "." | "..") {
            call.fail(format!("refusing to remove '{name}'")).await?;
            continue;
        }
        let mut walk = match Walk::new(name, call.path(name), false) {
            Ok(walk) => walk,
            Err(cause)
                if options.has("f")
                    && matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                continue;
            }
            Err(cause) => {
                call.fail(format!("cannot remove '{name}': {cause}")).await?;
                continue;
            }
        };
        let mut folders = Vec::new();
        while let Some(entry) = walk.next() {
            if entry.kind.is_dir() && options.has("r") {
                call.check(walk.enter(&entry).map(drop).about(&entry.name)).await?;
                folders.push(entry);
            } else {
                remove(call, &options, &entry).await?;
            }
        }
        for folder in folders.iter().rev() {
            remove(call, &options, folder).await?;
        }
    }
    Ok(())
}

async fn remove(call: &mut Call<'_>, options: &Options, entry: &Entry) -> Done {
    let (removed, what) = match entry.kind {
        FileType::Directory if options.has("r") || options.has("d") => {
            (fs::remove_dir(&entry.path), "directory ")
        }
        FileType::Directory => (Err(fs::error(ErrorKind::IsADirectory)), ""),
        _ => (fs::remove_file(&entry.path), ""),
    };
    let removed = removed.about(format_args!("cannot remove '{}'", entry.name));
    if call.check(removed).await?.is_some() && options.has("v") {
        writeln!(call, "removed {what}'{}'", entry.name);
    }
    Ok(())
}

pub async fn mkdir(call: &mut Call<'_>, options: Options) -> Done {
    if options.operands.is_empty() {
        return Err("missing operand".into());
    }
    let mode = options.value("m").map(|change| changed(0o777, change, true)).transpose()?;
    for name in &options.operands {
        let parents =
            name.match_indices('/').map(|(at, _)| &name[..at]).filter(|_| options.has("p"));
        let missing = |folder: &&str| !folder.is_empty() && !fs::is_dir(&call.path(folder));
        // From the inside out, since the folders above the grant cannot be looked at.
        let mut made: Vec<_> =
            std::iter::once(name.as_str()).chain(parents.rev()).take_while(missing).collect();
        made.reverse();
        let create = if options.has("p") { fs::create_dir_all } else { fs::create_dir };
        let created = create(&call.path(name)).and_then(|()| match mode {
            Some(mode) if !made.is_empty() => fs::set_mode(&call.path(name), mode),
            _ => Ok(()),
        });
        let created = created.about(format!("cannot create directory '{name}'"));
        if call.check(created).await?.is_some() && options.has("v") {
            made.iter().for_each(|folder| writeln!(call, "mkdir: created directory '{folder}'"));
        }
    }
    Ok(())
}
