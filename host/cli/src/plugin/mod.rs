//! `paddock plugin`.

mod add;
mod build;
mod consent;
mod inspect;
mod list;
mod new;
mod push;
mod remove;
mod transfer;
mod update;

pub use transfer::show_transfer;

#[derive(clap::Subcommand)]
pub enum Command {
    New(new::Args),
    Build(build::Args),
    List(list::Args),
    Inspect(inspect::Args),
    Add(add::Args),
    Update(update::Args),
    Remove(remove::Args),
    Push(push::Args),
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::New(args) => new::run(args).await,
        Command::Build(args) => build::run(args).await,
        Command::List(args) => list::run(args).await,
        Command::Inspect(args) => inspect::run(args).await,
        Command::Add(args) => add::run(args).await,
        Command::Update(args) => update::run(args).await,
        Command::Remove(args) => remove::run(args).await,
        Command::Push(args) => push::run(args).await,
    }
}
