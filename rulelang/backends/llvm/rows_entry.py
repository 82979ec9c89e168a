"""The way into `@program` from Python for arrays of rows, as a builtin."""

from rulelang.backends.llvm.cpython import linked
from rulelang.backends.llvm.writer import Writer
from rulelang.stdlib.graph import Program

PyBUF_STRIDES = 0x18
MOST_IN_TILE = 1024  # rows
MOST_COPIED = 4096  # numbers at a time, so that they stay in the nearest cache


def rows_entry(program: Program, writer: Writer) -> str:
    """Takes the columns, the outputs and the statuses, all of float64 and of one length. Tells if any row failed.
    If none did, the statuses are not written.

    Columns have any stride and alignment. The program works in place on each whole tile of a column without gaps, and
    otherwise on a copy, in which lanes past the end repeat the last row. A row that failed has the outputs computed.
    """
    inputs, outputs, lanes = len(program.inputs), len(program.outputs), writer.lanes
    ports = inputs + outputs + 1
    tile = lanes * max(1, min(MOST_IN_TILE, MOST_COPIED // ports) // lanes)
    slots_size = 8 * (lanes * writer.slots + tile * ports)

    return linked(f"""
%Py_buffer = type {{ptr, ptr, i64, i64, i32, i32, ptr, ptr, ptr, ptr, ptr}}

define ptr @entry(ptr %self, ptr %arguments, i64 %positional, ptr %keywords) nounwind noinline optnone {{
start:
  %block = call ptr @PyMem_Malloc(i64 {64 + slots_size + 80 * (inputs + 2)})
  %no_memory = icmp eq ptr %block, null
  br i1 %no_memory, label %out_of_memory, label %allocated
out_of_memory:
  %error = call ptr @PyErr_NoMemory()
  ret ptr null
allocated:
  %address = ptrtoint ptr %block to i64
  %negated = sub i64 0, %address
  %padding = and i64 %negated, 63
  %memory = getelementptr i8, ptr %block, i64 %padding
  %views = getelementptr i8, ptr %memory, i64 {slots_size}
  br label %borrow
borrow:
  %i = phi i64 [0, %allocated], [%next_i, %borrowed]
  %argument_at = getelementptr ptr, ptr %arguments, i64 %i
  %argument = load ptr, ptr %argument_at
  %view = getelementptr %Py_buffer, ptr %views, i64 %i
  %outcome = call i32 @PyObject_GetBuffer(ptr %argument, ptr %view, i32 {PyBUF_STRIDES})
  %refused = icmp ne i32 %outcome, 0
  br i1 %refused, label %give_back, label %borrowed
borrowed:
  %next_i = add i64 %i, 1
  %all_borrowed = icmp eq i64 %next_i, {inputs + 2}
  br i1 %all_borrowed, label %run, label %borrow
run:
  %thread = call ptr @PyEval_SaveThread()
  %failures = call i64 @rows(ptr %memory, ptr %views)
  call void @PyEval_RestoreThread(ptr %thread)
  %answer = call ptr @PyLong_FromSsize_t(i64 %failures)
  br label %give_back
give_back:
  %held = phi i64 [%i, %borrow], [%next_i, %run], [%last, %give_one]
  %result = phi ptr [null, %borrow], [%answer, %run], [%result, %give_one]
  %none_held = icmp eq i64 %held, 0
  br i1 %none_held, label %finish, label %give_one
give_one:
  %last = sub i64 %held, 1
  %last_view = getelementptr %Py_buffer, ptr %views, i64 %last
  call void @PyBuffer_Release(ptr %last_view)
  br label %give_back
finish:
  call void @PyMem_Free(ptr %block)
  ret ptr %result
}}

define internal i64 @rows(ptr %memory, ptr noalias %views) nounwind {{
start:
  %copies = getelementptr [{lanes} x double], ptr %memory, i64 {writer.slots}
  %bytes_at = getelementptr %Py_buffer, ptr %views, i64 {inputs + 1}, i32 2
  %all_bytes = load i64, ptr %bytes_at
  %count = lshr i64 %all_bytes, 3
  %statuses_at = getelementptr %Py_buffer, ptr %views, i64 {inputs + 1}, i32 0
  %statuses = load ptr, ptr %statuses_at
  %status_copy = getelementptr [{tile} x double], ptr %copies, i64 {ports - 1}
  %status_port = getelementptr [{lanes} x double], ptr %memory, i64 {ports - 1}
  %flag = getelementptr [{lanes} x double], ptr %memory, i64 {ports}
  store ptr %status_copy, ptr %status_port
  store i64 0, ptr %flag
  call void @llvm.memset.p0.i64(ptr %status_copy, i8 0, i64 {8 * tile}, i1 false)
  br label %next_tile
next_tile:
  %first_row = phi i64 [0, %start], [%next_first_row, %ran], [%next_first_row, %copy_out]
  %failures = phi i64 [0, %start], [%more_failures, %ran], [%more_failures, %copy_out]
  %next_first_row = add i64 %first_row, {tile}
  %left = sub i64 %count, %first_row
  %full = icmp sge i64 %left, {tile}
  %here = select i1 %full, i64 {tile}, i64 %left
  %past = add i64 %here, {lanes - 1}
  %padded = and i64 %past, {-lanes}
  %done = icmp sle i64 %left, 0
  br i1 %done, label %finish, label %pointed
finish:
  ret i64 %failures

pointed:
  %i = phi i64 [0, %next_tile], [%next_i, %next_port], [%next_i, %copy_in]
  %next_i = add i64 %i, 1
  %all_pointed = icmp eq i64 %i, {ports - 1}
  br i1 %all_pointed, label %run, label %next_port
next_port:
  {_port_in_array("i", inputs)}
  %dense = icmp eq i64 %i.stride, 8
  %in_place = and i1 %dense, %full
  %copy = getelementptr [{tile} x double], ptr %copies, i64 %i
  %column = select i1 %in_place, ptr %i.first, ptr %copy
  %port = getelementptr [{lanes} x double], ptr %memory, i64 %i
  store ptr %column, ptr %port
  %ready = or i1 %in_place, %i.is_result
  br i1 %ready, label %pointed, label %copy_in
copy_in:
  %k = phi i64 [0, %next_port], [%next_k, %copy_in]
  %source = phi ptr [%i.first, %next_port], [%next_source, %copy_in]
  %number = load double, ptr %source, align 1
  %lane = getelementptr double, ptr %copy, i64 %k
  store double %number, ptr %lane
  %next_k = add i64 %k, 1
  %inside = icmp slt i64 %next_k, %here
  %step = select i1 %inside, i64 %i.stride, i64 0
  %next_source = getelementptr i8, ptr %source, i64 %step
  %filled = icmp eq i64 %next_k, %padded
  br i1 %filled, label %pointed, label %copy_in

run:
  call void @program(ptr %memory, i64 %padded)
  %bytes = shl i64 %here, 3
  %failed_here = load i64, ptr %flag
  %more_failures = or i64 %failures, %failed_here
  %all_well = icmp eq i64 %failed_here, 0
  br i1 %all_well, label %ran, label %report
report:
  %is_first = icmp eq i64 %failures, 0
  %unwritten = select i1 %is_first, i64 %all_bytes, i64 0
  call void @llvm.memset.p0.i64(ptr %statuses, i8 0, i64 %unwritten, i1 false)
  %status_at = getelementptr double, ptr %statuses, i64 %first_row
  call void @llvm.memcpy.p0.p0.i64(ptr %status_at, ptr %status_copy, i64 %bytes, i1 false)
  call void @llvm.memset.p0.i64(ptr %status_copy, i8 0, i64 %bytes, i1 false)
  store i64 0, ptr %flag
  br label %ran
ran:
  br i1 %full, label %next_tile, label %copy_out
copy_out:
  %j = phi i64 [{inputs}, %ran], [%next_j, %copy_one]
  %next_j = add i64 %j, 1
  %all_copied = icmp eq i64 %j, {ports - 1}
  br i1 %all_copied, label %next_tile, label %copy_one
copy_one:
  {_port_in_array("j", inputs)}
  %result = getelementptr [{tile} x double], ptr %copies, i64 %j
  call void @llvm.memcpy.p0.p0.i64(ptr %j.first, ptr %result, i64 %bytes, i1 false)
  br label %copy_out
}}
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
""")


def _port_in_array(port: str, inputs: int) -> str:
    """Where the tile begins, and the stride. The outputs are the rows of one array, and have no gaps."""
    return f"""
  %{port}.is_result = icmp sge i64 %{port}, {inputs}
  %{port}.view = select i1 %{port}.is_result, i64 {inputs}, i64 %{port}
  %{port}.array_at = getelementptr %Py_buffer, ptr %views, i64 %{port}.view, i32 0
  %{port}.array = load ptr, ptr %{port}.array_at
  %{port}.strides_at = getelementptr %Py_buffer, ptr %views, i64 %{port}.view, i32 8
  %{port}.strides = load ptr, ptr %{port}.strides_at
  %{port}.outer = load i64, ptr %{port}.strides
  %{port}.stride = select i1 %{port}.is_result, i64 8, i64 %{port}.outer
  %{port}.output = sub i64 %{port}, %{port}.view
  %{port}.down = mul i64 %{port}.output, %{port}.outer
  %{port}.along = mul i64 %first_row, %{port}.stride
  %{port}.offset = add i64 %{port}.down, %{port}.along
  %{port}.first = getelementptr i8, ptr %{port}.array, i64 %{port}.offset"""
