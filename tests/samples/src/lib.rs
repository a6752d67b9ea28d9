//! The samples of the README and the guides.
