//! What the shell cannot do, and what to do instead.

use crate::options::{Known, Options};

/// For a command that does not exist here.
pub fn advice(name: &str) -> Option<&'static str> {
    Some(match name {
        "ln" | "link" => "links cannot be made here: copy with `cp`",
        "chown" | "chgrp" => "owners cannot be changed here: `chmod` changes a file's mode",
        "install" => "it is not available here: use `mkdir -p`, `cp` and `chmod`",
        "mkfifo" | "mknod" => "named pipes cannot be made here: use `|` or `<(command)`",
        "sudo" | "su" | "doas" => "no command has more rights than another here: run it directly",
        "vi" | "vim" | "nano" | "emacs" | "ed" => "there is no terminal: use `sed -i` or `patch`",
        "bc" | "dc" => {
            "it is not available here: use `$(( ))`, `awk 'BEGIN { print 1 / 3 }'` or python3"
        }
        "ps" | "top" | "pgrep" => "other processes cannot be seen here: use `jobs`",
        "less" | "more" => "there is no terminal: use `cat`",
        "man" | "info" => "there are no manuals here: `COMMAND --help` lists the options",
        _ => return None,
    })
}

/// Commands of the library that ignore some options, with the options that they honour.
const CARELESS: &[(&str, Known)] = &[
    ("clear", ""),
    ("dirname", ""),
    ("numfmt", "to= from= suffix= padding= round= field= d|delimiter="),
    ("od", "A|address-radix= t|format= j|skip-bytes= N|read-bytes= w|width? v a b c d o s x i l"),
    ("pwd", "L P"),
    ("times", ""),
    ("whoami", ""),
];

/// Tests and actions of `find` that need what WASI does not tell. The library makes it up.
const UNKNOWN_TO_FIND: &str = "-readable -writable -user -group -uid -gid \
    -nouser -nogroup -inum -links -samefile -fstype -ls -fls -atime -amin -anewer -ctime -cmin \
    -cnewer -used";

/// Whether a format of `find -printf` asks for such a thing.
fn asks_for_unknown(format: &str) -> bool {
    let directives = format.replace("%%", "");
    directives.split('%').skip(1).any(|directive| {
        let letter = directive.trim_start_matches(|flag| "0123456789-+#. ".contains(flag));
        letter.starts_with(|letter| "uUgGinaAcCbkDFS".contains(letter))
    })
}

/// Whether a mode for `find -perm` has setuid, setgid or the sticky bit, which the host does not tell.
fn names_special_bits(mode: &str) -> bool {
    let number = u32::from_str_radix(mode.trim_start_matches(['-', '/']), 8);
    mode.contains(['s', 't']) || number.is_ok_and(|bits| bits > 0o777)
}

/// Why one of the library's commands would give a wrong result with these arguments.
pub fn refusal(name: &str, args: &[String]) -> Option<String> {
    let has = |option: &str| args.iter().any(|arg| arg == option);
    let why = match name {
        "find" => return find_refusal(args),
        "realpath" if has("--relative-to") => "write --relative-to=FOLDER".into(),
        "yq" if has("-i") || has("--inplace") => {
            "-i would drop the file's comments: use `sed -i`, or write to a new file".into()
        }
        "xargs" if args.first().is_some_and(|first| first.starts_with("-a")) => {
            "-a is not available here: use `xargs … < FILE`".into()
        }
        _ => {
            let (_, known) = CARELESS.iter().find(|(careless, _)| *careless == name)?;
            Options::parse(known, args).err()?
        }
    };
    Some(format!("{name}: {why}\n"))
}

fn find_refusal(args: &[String]) -> Option<String> {
    let is_unknown = |at: &usize| {
        UNKNOWN_TO_FIND.split_whitespace().any(|test| test == args[*at])
            || *at > 0 && args[at - 1] == "-perm" && names_special_bits(&args[*at])
            || *at > 0 && args[at - 1] == "-printf" && asks_for_unknown(&args[*at])
    };
    let mut is_in_command = false;
    let mut own = (0..args.len()).filter(|at| {
        is_in_command &= !matches!(&*args[*at], ";" | "+");
        is_in_command |= args[*at].starts_with("-exec") && args[*at] != "-executable";
        !is_in_command
    });
    let arg = &args[own.find(is_unknown)?];
    Some(format!(
        "find: {arg} is not available here, where a file has no owner, special bits or other \
         time than that of its last change. -name, -path, -type, -size, -perm and -mtime work.\n"
    ))
}
