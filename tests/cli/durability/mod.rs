//! What was acknowledged is kept and running work can be stopped, whatever happens to the process, its disk or its load.

mod damage;
mod disk;
mod files;
mod full_disk;
mod golden;
mod kill;
mod load;
mod met;
mod nodes;
mod overload;
mod power;
mod quota;
mod salvage;
mod served;
mod syncs;
mod unwritable;
mod work;

pub use nodes::Postgres;
