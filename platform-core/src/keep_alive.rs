//! When to probe a silent peer, and when to give it up (rule 29).
