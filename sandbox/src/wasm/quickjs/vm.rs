//! Calls into QuickJS. Every call is metered, also one made while answering the guest.

use wasmi::{AsContextMut, Caller, Extern, Instance, Memory, Store, StoreContextMut, Val};

use crate::wasm::meter::{self, Meter, bytes_at};
use crate::wasm::{Fault, Host};

/// The exports that are used after the snapshot. All others are trimmed away.
pub const EXPORTS: &[&str] = &[
    "memory",
    "qjs_call",
    "qjs_eval",
    "qjs_execute_pending_job",
    "qjs_free_cstring",
    "qjs_get_exception",
    "qjs_get_string_len",
    "qjs_get_undefined",
    "qjs_is_exception",
    "qjs_is_job_pending",
    "qjs_is_promise",
    "qjs_is_string",
    "qjs_new_string",
    "qjs_promise_result",
    "qjs_promise_state",
    "wasm_free",
    "wasm_malloc",
];

/// The address of a JavaScript value. The host frees none, since the whole instance soon goes.
#[derive(Clone, Copy)]
pub struct Handle(pub u32);

/// What JavaScript returned, or else threw.
pub type Completion = Result<Handle, Handle>;

/// One instance of the engine, seen from outside or from within a host function.
pub enum Vm<'a, H> {
    Outside(&'a mut Store<Meter<H>>, Instance),
    Within(Caller<'a, Meter<H>>),
}

impl<H: Host> Vm<'_, H> {
    pub fn store(&mut self) -> StoreContextMut<'_, Meter<H>> {
        match self {
            Self::Outside(store, _) => store.as_context_mut(),
            Self::Within(caller) => caller.as_context_mut(),
        }
    }

    fn export<T>(&self, name: &str, kind: fn(Extern) -> Option<T>) -> Result<T, Fault> {
        let export = match self {
            Self::Outside(store, instance) => instance.get_export(&**store, name),
            Self::Within(caller) => caller.get_export(name),
        };
        export.and_then(kind).ok_or_else(|| Fault::trap(&format!("the engine has no `{name}`")))
    }

    pub fn memory(&self) -> Result<Memory, Fault> {
        self.export("memory", Extern::into_memory)
    }

    fn invoke<const N: usize>(
        &mut self,
        name: &str,
        args: [u32; N],
        results: &mut [Val],
    ) -> Result<(), Fault> {
        let func = self.export(name, Extern::into_func)?;
        meter::call(self.store(), func, &args.map(|arg| Val::I32(arg as i32)), results)
    }

    /// Calls an export that returns nothing.
    pub fn tell<const N: usize>(&mut self, name: &str, args: [u32; N]) -> Result<(), Fault> {
        self.invoke(name, args, &mut [])
    }

    /// Calls an export that returns a word.
    pub fn ask<const N: usize>(&mut self, name: &str, args: [u32; N]) -> Result<u32, Fault> {
        let mut result = [Val::I32(0)];
        self.invoke(name, args, &mut result)?;
        result[0].i32().map(|word| word as u32).ok_or_else(bad_address)
    }

    /// Calls an export that returns an address, which is null only if memory ran out.
    fn allocate<const N: usize>(&mut self, name: &str, args: [u32; N]) -> Result<u32, Fault> {
        match self.ask(name, args)? {
            0 => Err(self.out_of_memory()),
            address => Ok(address),
        }
    }

    pub fn out_of_memory(&mut self) -> Fault {
        Fault::memory_limit(self.store().data().heap_bytes)
    }

    /// Calls an export that returns a value.
    pub fn value<const N: usize>(&mut self, name: &str, args: [u32; N]) -> Result<Handle, Fault> {
        self.allocate(name, args).map(Handle)
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Fault> {
        self.memory()?.write(self.store(), address as usize, bytes).map_err(|_| bad_address())
    }

    pub fn word(&mut self, address: u32) -> Result<u32, Fault> {
        let mut word = [0; 4];
        self.memory()?
            .read(self.store(), address as usize, &mut word)
            .map_err(|_| bad_address())?;
        Ok(u32::from_le_bytes(word))
    }

    /// Copies `bytes` in, with the terminator that C expects, and gives their address and length.
    pub fn copy_in(&mut self, bytes: &[u8]) -> Result<[u32; 2], Fault> {
        let size = u32::try_from(bytes.len() + 1).map_err(|_| self.out_of_memory())?;
        let (address, len) = (self.allocate("wasm_malloc", [size])?, size - 1);
        self.write(address, bytes)?;
        self.write(address.wrapping_add(len), &[0])?;
        Ok([address, len])
    }

    pub fn string(&mut self, text: &str) -> Result<Handle, Fault> {
        let [address, len] = self.copy_in(text.as_bytes())?;
        let string = self.value("qjs_new_string", [address, len])?;
        self.tell("wasm_free", [address])?;
        Ok(string)
    }

    /// Shows `reader` the bytes of a string where they lie, since they may be very many.
    pub fn read_string<T>(
        &mut self,
        string: Handle,
        reader: impl FnOnce(&mut Meter<H>, &[u8]) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        // Converting anything else would run the guest's code, and so recurse on the host's stack.
        if self.ask("qjs_is_string", [string.0])? == 0 {
            return Err(Fault::trap("the engine gave the host something other than a string"));
        }
        let len_address = self.allocate("wasm_malloc", [4])?;
        let address = self.allocate("qjs_get_string_len", [string.0, len_address])?;
        let len = self.word(len_address)?;
        let (memory, meter) = self.memory()?.data_and_store_mut(self.store());
        let read = reader(meter, bytes_at(memory, address, len).ok_or_else(bad_address)?)?;
        self.tell("qjs_free_cstring", [address])?;
        self.tell("wasm_free", [len_address])?;
        Ok(read)
    }

    /// Evaluates `source` as a script that stack traces call `file`.
    pub fn eval(&mut self, source: &str, file: &str) -> Result<Completion, Fault> {
        let [address, len] = self.copy_in(source.as_bytes())?;
        let [file, _] = self.copy_in(file.as_bytes())?;
        let result = self.value("qjs_eval", [address, len, file, 0])?;
        self.completion(result)
    }

    pub fn call(&mut self, function: Handle, args: &[Handle]) -> Result<Completion, Fault> {
        let argv: Vec<u8> = args.iter().flat_map(|arg| arg.0.to_le_bytes()).collect();
        let [argv, _] = self.copy_in(&argv)?;
        let this = self.value("qjs_get_undefined", [])?;
        let result = self.value("qjs_call", [function.0, this.0, args.len() as u32, argv])?;
        self.completion(result)
    }

    fn completion(&mut self, result: Handle) -> Result<Completion, Fault> {
        if self.ask("qjs_is_exception", [result.0])? == 0 {
            return Ok(Ok(result));
        }
        self.value("qjs_get_exception", []).map(Err)
    }
}

fn bad_address() -> Fault {
    Fault::trap("the engine gave an address outside its memory")
}
