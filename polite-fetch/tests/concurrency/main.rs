//! Many callers at once, on tokio's paused time.
#![cfg(feature = "async")]

mod batch;
mod callers;
mod domains;
mod simulation;
mod web;
