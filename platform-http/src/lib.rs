//! One HTTP client for every [`Platform`](platform_core::Platform). `docs/http.md` is the guide.
//!
//! | To | Use |
//! | --- | --- |
//! | Make a client | [`Client::new`], with any platform. Clones share its connections. |
//! | Get a whole reply | [`Client::get`] or [`Client::post`] |
//! | Choose the method and headers, or read a reply as it arrives | [`Client::send`], whose response has a [`Body`] |
//! | Check a URL that a user has typed | [`parse_url`] |
//! | Tell failures apart | [`Error::kind`] and [`Error::status`] |
//!
//! ```
//! use platform_core::Platform;
//! use platform_http::{Client, Error};
//!
//! async fn ask(platform: impl Platform) -> Result<(), Error> {
//!     let client = Client::new(platform);
//!     let height = client.get("https://node.example/blocks/tip/height").await?;
//!     let reply = client.post("https://node.example", "application/json", "{}").await?;
//!     Ok(())
//! }
//! ```
//!
//! Where the platform has TCP and TLS, it is hyper on those streams. In a browser it is `fetch`.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `streams` (default) | HTTP over TCP and TLS. A module that runs only in browsers does not need it. |
//! | `sim` | `sim::serve`, an HTTP server for tests on the simulator |

#![forbid(unsafe_code)]

mod body;
mod browser;
mod client;
mod error;
mod fetch;
mod host;
mod redirect;
mod request;
#[cfg(feature = "sim")]
pub mod sim;
#[cfg(feature = "streams")]
mod streams;
mod url;

pub use body::Body;
pub use bytes::Bytes;
pub use client::Client;
pub use error::{Error, ErrorKind};
pub use http;
pub use http_body_util::Full;
pub use url::parse_url;

type BoxError = Box<dyn std::error::Error + Send + Sync>;
