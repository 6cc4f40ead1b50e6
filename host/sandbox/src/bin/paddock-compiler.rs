//! The compiler as a program of its own, for embedders whose `main` cannot be the compiler.

fn main() -> std::process::ExitCode {
    paddock_sandbox::serve_compiler_if_asked();
    eprintln!("paddock-compiler is started by the sandbox, as its Compiler::Child");
    std::process::ExitCode::from(2)
}
