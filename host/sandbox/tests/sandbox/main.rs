mod files;
mod net;
mod support;
