//! `patch`. Unlike GNU's, it changes a file only if all of its hunks apply, and leaves no `.rej`.

mod parse;

use crate::call::{About, Call, Done};
use crate::fs;
use crate::input::lines_with_ends;
use crate::options::{Known, Options};
use parse::{FilePatch, Hunk};

pub const OPTIONS: Known = "p|strip= i|input= d|directory= o|output= R|reverse F|fuzz= b|backup \
    s|quiet|silent dry-run N|forward f|force t|batch u|unified no-backup-if-mismatch binary verbose";

pub async fn patch(call: &mut Call<'_>, options: Options) -> Done {
    let folder = options.value("d").unwrap_or("");
    let source = options.value("i").or(options.operands.get(1).map(String::as_str)).unwrap_or("-");
    let is_relative = source != "-" && !source.starts_with('/');
    let text = call.read(&fs::join(if is_relative { folder } else { "" }, source)).await?;
    for mut patch in parse::parse(&text)? {
        if options.has("R") {
            patch.reverse();
        }
        if let Err(message) = patch_file(call, &options, &patch) {
            call.warn(message).await?;
            call.status = 1;
        }
    }
    Ok(())
}

/// The names of the file to read and of the file to write.
fn names(
    options: &Options,
    patch: &FilePatch,
    exists: impl Fn(&str) -> bool,
) -> Result<[String; 2], String> {
    if let Some(name) = options.operands.first() {
        return Ok([name.clone(), name.clone()]);
    }
    let count: Option<usize> = options.number("p")?;
    let strip = |name: &String| match count {
        Some(count) => name.splitn(count + 1, '/').nth(count).map(str::to_owned),
        None => Some(fs::base_name(name).to_owned()),
    };
    let names: Vec<_> = patch.names.iter().flatten().filter_map(strip).collect();
    if let Some(name) =
        names.iter().find(|name| name.starts_with('/') || name.split('/').any(|part| part == ".."))
    {
        return Err(format!("{name} is not below the working folder: use -p, or name the file"));
    }
    let is_new = patch
        .hunks
        .iter()
        .all(|hunk| hunk.starts[0] == 0 && hunk.lines.iter().all(|line| line.0 == b'+'));
    let found = names.iter().find(|name| exists(name)).or(names.last().filter(|_| is_new));
    match (found, names.as_slice()) {
        (_, [old, new]) if patch.is_rename => Ok([old.clone(), new.clone()]),
        (Some(name), _) => Ok([name.clone(), name.clone()]),
        _ => Err(format!("can't find the file to patch among {names:?}: is -p right?")),
    }
}

fn patch_file(call: &mut Call, options: &Options, patch: &FilePatch) -> Result<(), String> {
    let folder = call.path(options.value("d").unwrap_or("."));
    let path =
        |name: &str| if name.starts_with('/') { name.to_owned() } else { fs::join(&folder, name) };
    let exists = |name: &str| fs::stat(&path(name), true).is_ok();
    let [old, new] = names(options, patch, exists)?;
    let original = if exists(&old) || patch.is_rename {
        fs::read(&path(&old)).about(&old)?
    } else {
        Vec::new()
    };
    if patch.names[0].is_none() && !original.is_empty() || old != new && exists(&new) {
        return Err(format!("{new} would be created, but already exists"));
    }
    let mut notes = Vec::new();
    let patched = apply(&original, &patch.hunks, options.number("F")?.unwrap_or(2), &mut notes);
    let patched = patched.map_err(|cause| format!("{cause}, so {old} is unchanged"))?;
    if !options.has("s") {
        let verb = if options.has("dry-run") { "checking" } else { "patching" };
        writeln!(call, "{verb} file {new}");
        notes.iter().for_each(|note| writeln!(call, "{note}"));
    }
    if options.has("dry-run") {
        return Ok(());
    } else if let Some(output) = options.value("o") {
        return fs::write(&path(output), &patched).about(output);
    } else if options.has("b") {
        let backup = path(&old) + ".orig";
        match exists(&old) {
            true => fs::write_like(&backup, &original, &path(&old)),
            false => fs::write(&backup, &original),
        }
        .about(&old)?;
    }
    if patch.names[1].is_none() && patched.is_empty() {
        return fs::remove_file(&path(&old)).about(&old);
    }
    fs::create_parents(&path(&new)).about(&new)?;
    if old != new {
        fs::rename(&path(&old), &path(&new)).about(&old)?;
    }
    fs::replace(&path(&new), &patched, || fs::mode(&path(&new), true)).about(&new)?;
    // As for git, a patch says only whether a new file may be run, and the umask decides the rest.
    let mode = match patch.modes {
        [None, Some(mode)] if mode & 0o100 != 0 => 0o777 & !fs::umask(),
        [Some(_), Some(mode)] => mode,
        _ => return Ok(()),
    };
    fs::carry_mode(&path(&new), mode, false).about(&new)
}

fn apply(
    original: &[u8],
    hunks: &[Hunk],
    most_fuzz: usize,
    notes: &mut Vec<String>,
) -> Result<Vec<u8>, String> {
    let lines: Vec<_> = lines_with_ends(original, b'\n').collect();
    let (mut patched, mut next, mut offset) = (Vec::<&[u8]>::new(), 0, 0);
    for (hunk, number) in hunks.iter().zip(1..) {
        let expected = hunk.starts[0].saturating_add_signed(offset);
        let found = (0..=most_fuzz.min(hunk.lines.len())).find_map(|fuzz| {
            let at = locate(&lines, hunk, b'+', next, expected, fuzz);
            // A hunk that is already there must not be applied again by ignoring its context.
            let is_applied = || locate(&lines, hunk, b'-', next, expected, fuzz).is_some();
            let place = |at| (!is_added_already(&lines, hunk, at)).then_some((at, fuzz));
            at.map(place).or_else(|| is_applied().then_some(None))
        });
        let (at, fuzz) = found
            .ok_or_else(|| {
                format!("hunk #{number} does not match the lines near {}", expected + 1)
            })?
            .ok_or_else(|| format!("hunk #{number} is reversed or was already applied"))?;
        offset = at as isize - hunk.starts[0] as isize;
        let mut position = at;
        for &(mark, text) in &hunk.lines {
            if mark != b' ' {
                patched.extend(&lines[next.min(position)..position]);
                patched.extend((mark == b'+').then_some(text));
                next = position + usize::from(mark == b'-');
            }
            position += usize::from(mark != b'+');
        }
        if offset != 0 || fuzz > 0 {
            let fuzz = if fuzz > 0 { format!(" with fuzz {fuzz}") } else { String::new() };
            let plural = if offset == 1 { "" } else { "s" };
            let moved = if offset != 0 {
                format!(" (offset {offset} line{plural})")
            } else {
                String::new()
            };
            let line = hunk.starts[1].saturating_add_signed(offset) + 1;
            notes.push(format!("Hunk #{number} succeeded at {line}{fuzz}{moved}."));
        }
    }
    patched.extend(&lines[next..]);
    let mut bytes = Vec::with_capacity(original.len());
    for line in patched {
        bytes.extend(bytes.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        bytes.extend_from_slice(line);
    }
    Ok(bytes)
}

/// Whether a hunk that only adds lines before or after its context, found `at`, has been applied.
/// Its context matches either way.
fn is_added_already(lines: &[&[u8]], hunk: &Hunk, at: usize) -> bool {
    let marked = |mark: u8| hunk.lines.iter().filter(move |line| line.0 == mark).count();
    let leading = hunk.lines.iter().take_while(|line| line.0 == b'+').count();
    let trailing = hunk.lines.iter().rev().take_while(|line| line.0 == b'+').count();
    let result = Vec::from_iter(hunk.lines.iter().map(|line| line.1));
    marked(b' ') > 0
        && marked(b'-') == 0
        && leading + trailing > 0
        && at.checked_sub(leading).is_some_and(|start| lines[start..].starts_with(&result))
}

/// The place nearest to `expected` where the hunk's lines stand, without those marked `absent`.
/// Up to `fuzz` lines of context at each end need not match.
fn locate(
    lines: &[&[u8]],
    hunk: &Hunk,
    absent: u8,
    first: usize,
    expected: usize,
    fuzz: usize,
) -> Option<usize> {
    let wanted: Vec<_> =
        hunk.lines.iter().filter(|line| line.0 != absent).map(|line| line.1).collect();
    let is_context = |line: &&(u8, &[u8])| line.0 == b' ';
    let leading = hunk.lines.iter().take_while(is_context).count();
    let trailing = hunk.lines.iter().rev().take_while(is_context).count();
    if wanted.is_empty() {
        return (absent == b'+' && (first..=lines.len()).contains(&expected)).then_some(expected);
    }
    let checked = fuzz.min(leading)..wanted.len() - fuzz.min(trailing);
    let places = first.saturating_sub(leading)..(lines.len() + 1).checked_sub(wanted.len())?;
    let fits = |at: &usize| {
        !checked.is_empty() && lines[*at..][checked.clone()] == wanted[checked.clone()]
    };
    places.filter(fits).min_by_key(|at| (at.abs_diff(expected), *at < expected))
}
