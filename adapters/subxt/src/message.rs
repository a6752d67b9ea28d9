//! JSON-RPC 2.0, as smoldot speaks it.

use serde::Deserialize;
use serde_json::value::RawValue;
use subxt_rpcs::UserError;

use crate::ClientError;

/// A name that JSON takes with no escapes. smoldot cannot parse a request with any other, and its
/// error then has no id by which to find the caller.
pub(crate) struct Method(String);

impl Method {
    pub(crate) fn new(name: &str) -> Result<Self, UserError> {
        if name.contains(|c: char| c == '"' || c == '\\' || c.is_control()) {
            return Err(UserError::method_not_found());
        }
        Ok(Self(name.to_owned()))
    }

    /// `params` is JSON.
    pub(crate) fn request(&self, id: u64, params: &str) -> String {
        let Self(name) = self;
        format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{name}","params":{params}}}"#)
    }
}

pub(crate) enum Message {
    Response(u64, Result<Box<RawValue>, UserError>),
    Notification(Notification),
}

#[derive(Deserialize)]
pub(crate) struct Notification {
    pub(crate) subscription: String,
    pub(crate) result: Box<RawValue>,
}

/// The members of either kind of message. serde cannot put a `RawValue` in an untagged enum.
#[derive(Deserialize)]
struct Members {
    id: Option<u64>,
    result: Option<Box<RawValue>>,
    error: Option<UserError>,
    params: Option<Notification>,
}

impl Message {
    pub(crate) fn parse(text: &str) -> Result<Self, ClientError> {
        let members: Members = serde_json::from_str(text)
            .map_err(|error| ClientError::Malformed(error.to_string()))?;
        match (members.id, members.error, members.params) {
            (Some(id), Some(error), _) => Ok(Self::Response(id, Err(error))),
            // A result of `null` reads as `None`, and is the default.
            (Some(id), None, _) => Ok(Self::Response(id, Ok(members.result.unwrap_or_default()))),
            (None, _, Some(notification)) => Ok(Self::Notification(notification)),
            (None, _, None) => Err(ClientError::Malformed("it has no id".into())),
        }
    }
}
