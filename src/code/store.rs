//! The stores that the reader of PTX finds.

use rustc_hash::FxHashMap;

/// A store to global memory, at an offset from some register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    pub offset: usize,
    pub bytes: usize,
    pub constant: Option<u64>,
}

/// The stores of each kernel, by name.
pub type Stores = FxHashMap<String, Vec<Store>>;
