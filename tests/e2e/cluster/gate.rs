use std::sync::{Arc, RwLock};

/// Holds back the model's answers until it is opened.
#[derive(Clone, Default)]
pub struct Gate(Arc<RwLock<bool>>);

impl Gate {
    pub fn open(&self) {
        *self.0.write().unwrap() = true;
    }

    pub fn pass(&self) {
        while !*self.0.read().unwrap() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}
