//! What calls changed, and how to take it back.
