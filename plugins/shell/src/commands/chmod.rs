//! `chmod`, and modes as people write and read them.

use crate::call::{About, Call, Done};
use crate::fs::{self, Walk};
use crate::options::{Known, Options};

pub const CHMOD: Known = "R|recursive v|verbose c|changes f|silent|quiet reference=";

/// Such as `rwxr-xr-x`.
pub fn letters(mode: u32) -> String {
    let shown = |(at, letter): (usize, char)| if mode & (0o400 >> at) == 0 { '-' } else { letter };
    "rwxrwxrwx".char_indices().map(shown).collect()
}

/// What `change`, such as `644` or `u+x,go-w`, makes of `mode`.
pub fn changed(mut mode: u32, change: &str, is_folder: bool) -> Result<u32, String> {
    let invalid = || format!("invalid mode: '{change}'");
    if change.starts_with(|first: char| first.is_ascii_digit()) {
        return u32::from_str_radix(change, 8).ok().filter(|it| *it <= 0o7777).ok_or_else(invalid);
    }
    const OPERATORS: [char; 3] = ['+', '-', '='];
    for clause in change.split(',') {
        let (who, actions) = clause.split_at(clause.find(OPERATORS).ok_or_else(invalid)?);
        let named = who.chars().try_fold(0, |bits, letter| match letter {
            'u' => Some(bits | 0o4700),
            'g' => Some(bits | 0o2070),
            'o' => Some(bits | 0o1007),
            'a' => Some(0o7777),
            _ => None,
        });
        let (cleared, affected) = match named.ok_or_else(invalid)? {
            0 => (0o7777, 0o7777 & !fs::umask()),
            named => (named, named),
        };
        for (operator, rights) in actions.matches(OPERATORS).zip(actions.split(OPERATORS).skip(1)) {
            let bits = rights.chars().try_fold(0, |bits, letter| {
                let more = match letter {
                    'r' => 0o444,
                    'w' => 0o222,
                    'X' if !is_folder && mode & 0o111 == 0 => 0,
                    'x' | 'X' => 0o111,
                    's' => 0o6000,
                    't' => 0o1000,
                    'u' => (mode >> 6 & 7) * 0o111,
                    'g' => (mode >> 3 & 7) * 0o111,
                    'o' => (mode & 7) * 0o111,
                    _ => return None,
                };
                Some(bits | more)
            });
            let bits = bits.ok_or_else(invalid)? & affected;
            mode = match operator {
                "+" => mode | bits,
                "-" => mode & !bits,
                _ => mode & !cleared | bits,
            };
        }
    }
    Ok(mode)
}

/// Keeps a mode such as `-x` from being read as an option.
pub fn with_mode_as_operand(args: &[String]) -> Vec<String> {
    let is_mode = |arg: &String| {
        arg.strip_prefix('-').is_some_and(|rest| rest.starts_with(|it| "rwxXstugo".contains(it)))
    };
    let mut before_end = args.iter().take_while(|arg| *arg != "--");
    let mut args = args.to_vec();
    if let Some(at) = before_end.position(is_mode) {
        // A first clause that changes nothing.
        let mode = format!("+,{}", args.remove(at));
        args.insert(0, mode);
    }
    args
}

pub async fn chmod(call: &mut Call<'_>, options: Options) -> Done {
    let (change, names) = match (options.value("reference"), options.operands.as_slice()) {
        (Some(model), names @ [_, ..]) => {
            (format!("{:o}", fs::mode(&call.path(model), true).about(model)?), names)
        }
        (None, [change, names @ ..]) if !names.is_empty() => (change.clone(), names),
        _ => return Err("give a mode and a file".into()),
    };
    changed(0, &change, false)?;
    for name in names {
        let walk = Walk::new(name, call.path(name), true);
        let walk = walk.about(format_args!("cannot access '{name}'"));
        let Some(mut walk) = call.check(walk).await? else { continue };
        while let Some(entry) = walk.next() {
            if entry.kind.is_symlink() {
                continue;
            }
            let subject = format!("changing permissions of '{}'", entry.name);
            let set = fs::mode(&entry.path, true).about(&subject).and_then(|old| {
                let new = changed(old, &change, entry.kind.is_dir())?;
                fs::set_mode(&entry.path, new).about(&subject).map(|()| (old, new))
            });
            if let Some((old, new)) = call.check(set).await? {
                let [from, to] = [old, new].map(|mode| format!("{mode:04o} ({})", letters(mode)));
                if old != new && (options.has("v") || options.has("c")) {
                    writeln!(call, "mode of '{}' changed from {from} to {to}", entry.name);
                } else if options.has("v") {
                    writeln!(call, "mode of '{}' retained as {to}", entry.name);
                }
            }
            if entry.kind.is_dir() && options.has("R") {
                call.check(walk.enter(&entry).map(drop).about(&entry.name)).await?;
            }
        }
    }
    Ok(())
}
