//! Commands that measure: `wc`, `du` and `stat`.

use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Utc};
use unicode_width::UnicodeWidthChar;

use super::chmod::letters;
use super::grep::globs;
use super::ls::type_letter;
use crate::call::{About, Call, Done, is_stream};
use crate::fs::{self, FileType, Stat, Walk};
use crate::input::{Input, lines};
use crate::options::{Known, Options};

pub const WC: Known = "l|lines w|words m|chars c|bytes L|max-line-length";
const COUNTS: [&str; 5] = ["l", "w", "m", "c", "L"];

async fn count(mut input: Input, is_wanted: [bool; 5]) -> std::io::Result<[u64; 5]> {
    let mut counts = [0; 5];
    let needs_lines = is_wanted[1] || is_wanted[2] || is_wanted[4];
    while let Some(block) =
        if needs_lines { input.lines(b'\n').await? } else { input.chunk().await? }
    {
        counts[0] += memchr::memchr_iter(b'\n', &block).count() as u64;
        counts[3] += block.len() as u64;
        let characters = |text| <[u8]>::utf8_chunks(text).flat_map(|chunk| chunk.valid().chars());
        if is_wanted[1] {
            let mut is_in_word = false;
            for character in characters(&block).filter(|c| c.is_whitespace() || !c.is_control()) {
                counts[1] += u64::from(!is_in_word && !character.is_whitespace());
                is_in_word = !character.is_whitespace();
            }
        }
        if is_wanted[2] {
            counts[2] += characters(&block).count() as u64;
        }
        for line in lines(&block, b'\n').take_while(|_| is_wanted[4]) {
            counts[4] =
                counts[4].max(characters(line).fold(0, |width, character| match character {
                    '\t' => width / 8 * 8 + 8,
                    _ => width + character.width().unwrap_or(0) as u64,
                }));
        }
    }
    Ok(counts)
}

pub async fn wc(call: &mut Call<'_>, options: Options) -> Done {
    let is_default = options.given.is_empty();
    let is_wanted = COUNTS.map(|name| options.has(name) || is_default && "lwc".contains(name));
    let (mut rows, mut total) = (Vec::new(), [0; 5]);
    for name in options.inputs() {
        let Some(input) = call.open(name).await? else { continue };
        let counts = count(input, is_wanted).await.about(name)?;
        total = std::array::from_fn(|at| {
            if at == 4 { total[at].max(counts[at]) } else { total[at] + counts[at] }
        });
        rows.push((counts, name));
    }
    let width = match options.inputs() {
        names if names.len() == 1 && is_wanted.iter().filter(|is| **is).count() == 1 => 1,
        names if names.iter().any(|name| is_stream(name)) => 7,
        _ => total[3].to_string().len(),
    };
    rows.extend((options.operands.len() > 1).then_some((total, "total")));
    for (counts, name) in rows {
        let shown = counts.iter().zip(is_wanted).filter(|(_, is_wanted)| *is_wanted);
        let mut words: Vec<_> = shown.map(|(count, _)| format!("{count:width$}")).collect();
        words.extend((!options.operands.is_empty()).then(|| name.to_owned()));
        writeln!(call, "{}", words.join(" "));
    }
    Ok(())
}

/// WASI does not tell how many blocks a file takes, so this assumes the usual 4 KiB ones.
pub fn disk_usage(stat: &Stat) -> u64 {
    if stat.kind.is_symlink() { 0 } else { stat.size.next_multiple_of(4096) }
}

/// Such as 4.0K or 12M, rounded up.
pub fn human_size(bytes: u64) -> String {
    let mut size = bytes as f64;
    for unit in "KMGTP".chars().take_while(|_| bytes >= 1024) {
        size /= 1024.0;
        match (size * 10.0).ceil() / 10.0 {
            tenths if tenths < 10.0 => return format!("{tenths:.1}{unit}"),
            _ if size.ceil() < 1024.0 => return format!("{}{unit}", size.ceil()),
            _ => {}
        }
    }
    bytes.to_string()
}

pub const DU: Known = "s|summarize a|all h|human-readable b|bytes k m c|total d|max-depth= \
    apparent-size exclude=";

pub async fn du(call: &mut Call<'_>, options: Options) -> Done {
    let deepest = if options.has("s") { 0 } else { options.number("d")?.unwrap_or(usize::MAX) };
    let is_apparent = options.has("b") || options.has("apparent-size");
    let excluded = globs(options.values("exclude"))?;
    let put = |call: &mut Call, bytes: u64, name: &str| match options.choice(&["h", "b", "k", "m"])
    {
        "h" => writeln!(call, "{}\t{name}", human_size(bytes)),
        "b" => writeln!(call, "{bytes}\t{name}"),
        "m" => writeln!(call, "{}\t{name}", bytes.div_ceil(1 << 20)),
        _ => writeln!(call, "{}\t{name}", bytes.div_ceil(1 << 10)),
    };
    let mut total = 0;
    for name in options.operands_or(".") {
        let Some(mut walk) =
            call.check(Walk::new(name, call.path(name), false).about(name)).await?
        else {
            continue;
        };
        // The entries that are not finished, each with the total before it.
        let mut open: Vec<(fs::Entry, u64)> = Vec::new();
        loop {
            let next = walk.next();
            let depth = next.as_ref().map_or(0, |entry| entry.depth);
            for (entry, before) in open.drain(depth.min(open.len())..).rev() {
                if entry.depth <= deepest
                    && (entry.kind.is_dir() || entry.depth == 0 || options.has("a"))
                {
                    put(call, total - before, &entry.name);
                }
            }
            let Some(entry) = next else { break };
            if excluded.is_match(fs::base_name(&entry.name)) || excluded.is_match(&entry.name) {
                continue;
            }
            let entered = if entry.kind.is_dir() { walk.enter(&entry).map(drop) } else { Ok(()) };
            let stat = entered.and_then(|()| fs::stat(&entry.path, false)).about(&entry.name);
            let Some(stat) = call.check(stat).await? else { continue };
            open.push((entry, total));
            total += if is_apparent { stat.size } else { disk_usage(&stat) };
        }
    }
    if options.has("c") {
        put(call, total, "total");
    }
    Ok(())
}

pub const STAT: Known = "c|format= printf= L|dereference";

pub fn full_time(time: SystemTime) -> String {
    DateTime::<Utc>::from(time).format("%F %T%.9f +0000").to_string()
}

pub async fn stat(call: &mut Call<'_>, options: Options) -> Done {
    let format = match options.last_of(&["c", "printf"]) {
        Some(("c", format)) => format!("{format}\n"),
        Some((_, format)) => format.replace(r"\n", "\n").replace(r"\t", "\t"),
        None => "  File: %n\n  Size: %s\t%F\nAccess: (%a/%A)\nModify: %y\n".into(),
    };
    if options.operands.is_empty() {
        return Err("missing operand".into());
    }
    for name in &options.operands {
        let found = fs::stat(&call.path(name), options.has("L"))
            .about(format_args!("cannot stat '{name}'"));
        let Some(stat) = call.check(found).await? else { continue };
        let path = call.path(name);
        let mode = || fs::mode(&path, options.has("L")).about(name);
        let (mut text, mut characters) = (String::new(), format.chars());
        while let Some(character) = characters.next() {
            text += &match (character == '%').then(|| characters.next()).flatten() {
                None | Some('%') => character.into(),
                Some('n') => name.clone(),
                Some('a') => format!("{:o}", mode()?),
                Some('A') => format!("{}{}", type_letter(stat.kind), letters(mode()?)),
                Some('s') => stat.size.to_string(),
                Some('y') => full_time(stat.modified),
                Some('Y') => stat
                    .modified
                    .duration_since(UNIX_EPOCH)
                    .unwrap_or_default()
                    .as_secs()
                    .to_string(),
                Some('F') => match stat.kind {
                    FileType::Directory => "directory".into(),
                    FileType::Symlink => "symbolic link".into(),
                    FileType::File if stat.size == 0 => "regular empty file".into(),
                    FileType::File => "regular file".into(),
                    FileType::Fifo => "special file".into(),
                },
                Some(other) => {
                    return Err(format!(
                        "%{other} is not available here: only %n, %a, %A, %s, %F, %y and %Y are"
                    )
                    .into());
                }
            };
        }
        write!(call, "{text}");
    }
    Ok(())
}
