//! Stops a `jq` filter whose time is up. The patch adds this to the library.
//!
//! The evaluator cannot be interrupted, and WebAssembly cannot unwind it. But at each step it asks
//! for its table of terms, so it is then given one in which every term halts.

use std::cell::OnceCell;

use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, DataT, Exn, Lut, Native};

/// More than the standard library's terms, and than its native functions.
const STANDARD_TERMS: usize = 8192;
const STANDARD_FUNCTIONS: usize = 1024;

pub(super) struct Halt<D: DataT> {
    filter_length: usize,
    table: OnceCell<Lut<D>>,
}

impl<D: DataT> Halt<D> {
    pub fn new(filter: &str) -> Self {
        Self { filter_length: filter.len(), table: OnceCell::new() }
    }

    pub fn table_if_late(&self) -> Option<&Lut<D>> {
        let is_late = self.table.get().is_some() || crate::deadline::poll_passed();
        is_late.then(|| self.table.get_or_init(|| halting(STANDARD_TERMS + 2 * self.filter_length)))
    }
}

/// A table of at least this many terms, so that it has one for each term of the filter.
fn halting<D: DataT>(terms: usize) -> Lut<D> {
    let code = (0..terms.ilog2() + 1).fold("h".to_owned(), |half, _| format!("({half},{half})"));
    let halt = || {
        Native::<D>::new(|_| Box::new(std::iter::once(Err(Exn::halt(1)))))
            .with_paths(|_| Box::new(std::iter::once(Err(Exn::halt(1)))))
            .with_update(|_, _| Box::new(std::iter::once(Err(Exn::halt(1)))))
    };
    let functions = (0..STANDARD_FUNCTIONS).map(|_| ("h", jaq_core::native::v(0), halt()));
    let arena = Arena::default();
    let modules = Loader::new([]).load(&arena, File { code: code.as_str(), path: () }).ok();
    let compiler = Compiler::<_, D>::default().with_funs(functions);
    modules.and_then(|modules| compiler.compile(modules).ok()).expect("the filter is valid").lut
}
