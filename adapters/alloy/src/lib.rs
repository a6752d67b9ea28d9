//! An alloy provider on any light-client platform.
