mod files;
mod net;
