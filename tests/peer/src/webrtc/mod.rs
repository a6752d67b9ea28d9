//! WebRTC-direct: the orders that concern a whole listener.

use serde::{Deserialize, Serialize};

/// An order for a WebRTC listener.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {}

/// The answer to an [`Order`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {}
