//! Not a plugin: an empty module that carries the `wasip2` crate's type sections.
//! `paddock plugin build` prints them as WIT for the plugins that import WASI by name.

use wasip2 as _;
