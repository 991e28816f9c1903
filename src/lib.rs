pub mod error;
pub mod lang;
pub mod ops;
pub mod oracle;
pub mod cuda;
pub mod generate;
