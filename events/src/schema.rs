//! Schemas of the types that JSON writes as text.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{
    ActorId, GrantId, Hash, LogId, MissionId, Name, PublicKey, ReceiptId, ResearchId, SessionId,
    Signature, Timestamp,
};

macro_rules! text {
    ($($($name:ident),+: $keyword:literal = $value:literal;)*) => {$($(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", $keyword: $value})
            }
        }
    )+)*};
}

text! {
    GrantId, ActorId, LogId, MissionId, ReceiptId, ResearchId, SessionId: "pattern" = "^[0-9a-f]{32}$";
    Hash, PublicKey: "pattern" = "^[0-9a-f]{64}$";
    Name: "pattern" = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$";
    Signature: "pattern" = "^[0-9a-f]{128}$";
    Timestamp: "format" = "date-time";
}
