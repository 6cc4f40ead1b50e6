//! The commands that replace or add to the library's.

mod archive;
mod chmod;
mod comm;
mod compress;
mod copy;
mod curl;
mod cut;
mod diff;
mod expr;
mod external;
mod generate;
mod grep;
mod head;
mod iconv;
mod inspect;
mod limited;
mod lines;
mod ls;
mod patch;
mod rg;
mod sed;
mod sizes;
mod sort;
mod split;
mod tr;

use std::pin::Pin;

use bashkit::{BashBuilder, Command, CommandContext, CommandStatus, async_trait};

use crate::call::{Call, Done, Stop};
use crate::host::Host;
use crate::options::{self, Known, Options};

type Run = for<'a> fn(&'a mut Call<'_>, Options) -> Pin<Box<dyn Future<Output = Done> + Send + 'a>>;

/// Each row: names, the function, its options, and its status when it fails.
macro_rules! table {
    ($($names:literal => $run:path, $known:expr, $status:literal;)*) => {
        &[$(($names, |call, options| Box::pin($run(call, options)), $known, $status)),*]
    };
}

const COMMANDS: &[(&str, Run, Known, i32)] = table! {
    "cat" => lines::cat, lines::CAT, 1;
    "chmod" => chmod::chmod, chmod::CHMOD, 1;
    "comm" => comm::comm, comm::OPTIONS, 1;
    "cp" => copy::cp, copy::CP, 1;
    "curl" => curl::curl, curl::CURL, 2;
    "cut" => cut::cut, cut::OPTIONS, 1;
    "diff" => diff::diff, diff::OPTIONS, 2;
    "du" => sizes::du, sizes::DU, 1;
    "expr" => expr::expr, "", 2;
    "file" => inspect::file, inspect::FILE, 1;
    "grep egrep fgrep zgrep" => grep::grep, grep::OPTIONS, 2;
    "gzip gunzip zcat bzip2 bunzip2 bzcat xz unxz xzcat zstd unzstd zstdcat" =>
        compress::compress, compress::OPTIONS, 1;
    "head" => head::head, head::OPTIONS, 1;
    "iconv" => iconv::iconv, iconv::OPTIONS, 1;
    "ls" => ls::ls, ls::OPTIONS, 2;
    "mkdir" => copy::mkdir, "p|parents v|verbose m|mode=", 1;
    "mv" => copy::mv, copy::MV, 1;
    "nl" => lines::nl, lines::NL, 1;
    "patch" => patch::patch, patch::OPTIONS, 2;
    "rg" => rg::rg, rg::OPTIONS, 2;
    "rm" => copy::rm, copy::RM, 1;
    "sed" => sed::sed, sed::OPTIONS, 1;
    "seq" => generate::seq, generate::SEQ, 1;
    "sort" => sort::sort, sort::OPTIONS, 2;
    "split" => split::split, split::OPTIONS, 1;
    "stat" => sizes::stat, sizes::STAT, 1;
    "tac" => lines::tac, "", 1;
    "tail" => head::tail, head::OPTIONS, 1;
    "tar" => archive::tar, archive::TAR, 2;
    "tee" => lines::tee, "a|append i|ignore-interrupts", 1;
    "tr" => tr::tr, tr::OPTIONS, 1;
    "uniq" => lines::uniq, lines::UNIQ, 1;
    "unzip" => archive::unzip, archive::UNZIP, 9;
    "wc" => sizes::wc, sizes::WC, 1;
    "wget" => curl::wget, curl::WGET, 1;
    "xxd" => inspect::xxd, inspect::XXD, 1;
    "yes" => generate::yes, "", 1;
    "zip" => archive::zip, archive::ZIP, 12;
};

pub fn register(mut builder: BashBuilder, host: &'static dyn Host) -> BashBuilder {
    for &(names, run, known, failure_status) in COMMANDS {
        for name in names.split(' ') {
            builder = builder.command(name, Own { host, run, known, failure_status });
        }
    }
    // Last, so that the host's names win.
    external::register(builder, host)
}

struct Own {
    host: &'static dyn Host,
    run: Run,
    known: Known,
    failure_status: i32,
}

impl Own {
    async fn start(&self, call: &mut Call<'_>) -> Done {
        let (name, args) = (call.context.name, call.context.args);
        if matches!(args, [only] if only == "--help" || only == "--version") {
            writeln!(
                call,
                "{name}, as built into Paddock's shell. {}",
                options::describe(self.known)
            );
            return Ok(());
        }
        let options = match name {
            "expr" => Ok(Options { given: Vec::new(), operands: args.to_vec() }),
            "chmod" => Options::parse(self.known, &chmod::with_mode_as_operand(args)),
            "seq" => Options::parse(self.known, &generate::with_negative_operands(args)),
            "tar" => Options::parse(self.known, &archive::with_dashes(args)),
            _ => Options::parse(self.known, args),
        };
        (self.run)(call, options?).await
    }
}

#[async_trait]
impl Command for Own {
    async fn execute(&self, context: CommandContext<'_>) -> bashkit::Result<CommandStatus> {
        let Self { host, failure_status, .. } = *self;
        let mut call = Call { context, host, out: Vec::new(), status: 0, failure_status };
        let done = match self.start(&mut call).await {
            Ok(()) => call.flush().await,
            Err(Stop::Message(message)) => call.fail(message).await,
            broken => broken,
        };
        match done {
            Err(Stop::Shell(error)) => Err(error),
            _ => Ok(CommandStatus::with_code(call.status)),
        }
    }
}
