//! The file guard, against real guests.
