// Native memory, as the inference engine's tensors use it.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Unity.Collections
{
    public enum Allocator { Invalid, None, Temp, TempJob, Persistent }

    public enum NativeArrayOptions { UninitializedMemory, ClearMemory }

    public unsafe struct NativeArray<T> : IDisposable where T : struct
    {
        internal void* data;

        public NativeArray(int length, Allocator allocator, NativeArrayOptions options)
        {
            (Length, IsOwner) = (length, true);
            data = NativeMemory.AllocZeroed((nuint)length, (nuint)Unsafe.SizeOf<T>());
        }

        public NativeArray(T[] items, Allocator allocator) : this(items.Length, allocator, default) => items.CopyTo(Items);

        public int Length { get; internal set; }
        bool IsOwner { get; }
        Span<T> Items => new(data, Length);

        public T this[int index] { get => Items[index]; set => Items[index] = value; }
        public T[] ToArray() => Items.ToArray();
        public ReadOnlySpan<T> AsReadOnlySpan() => Items;
        public ReadOnly AsReadOnly() => new(this);

        public void Dispose()
        {
            if (IsOwner) NativeMemory.Free(data);
            this = default;
        }

        public readonly struct ReadOnly(NativeArray<T> array)
        {
            internal readonly NativeArray<T> array = array;

            public T[] ToArray() => array.ToArray();
        }
    }
}

namespace Unity.Collections.LowLevel.Unsafe
{
    public static unsafe class NativeArrayUnsafeUtility
    {
        public static NativeArray<T> ConvertExistingDataToNativeArray<T>(void* data, int length, Allocator allocator) where T : struct =>
            new() { data = data, Length = length };

        public static void* GetUnsafePtr<T>(NativeArray<T> array) where T : struct => array.data;
        public static void* GetUnsafeReadOnlyPtr<T>(NativeArray<T> array) where T : struct => array.data;
        public static void* GetUnsafeReadOnlyPtr<T>(NativeArray<T>.ReadOnly view) where T : struct => view.array.data;
    }

    public static unsafe class UnsafeUtility
    {
        /// <summary>Jobs take these blocks and never free them. The job system does.</summary>
        static readonly Stack<IntPtr> temporary = new();

        public static bool IsValidAllocator(Allocator allocator) => allocator > Allocator.None;

        public static void* Malloc(long size, int alignment, Allocator allocator)
        {
            var block = NativeMemory.AlignedAlloc((nuint)size, (nuint)alignment);
            if (allocator == Allocator.Temp) temporary.Push((IntPtr)block);
            return block;
        }

        public static void Free(void* block, Allocator allocator)
        {
            if (allocator != Allocator.Temp) NativeMemory.AlignedFree(block);
        }

        internal static void FreeTemporary()
        {
            while (temporary.TryPop(out var block)) NativeMemory.AlignedFree((void*)block);
        }

        public static int SizeOf<T>() where T : struct => System.Runtime.CompilerServices.Unsafe.SizeOf<T>();
        public static int AlignOf<T>() where T : struct => sizeof(float);
        public static void MemSet(void* target, byte value, long size) => NativeMemory.Fill(target, (nuint)size, value);
        public static void MemClear(void* target, long size) => NativeMemory.Clear(target, (nuint)size);
        public static void MemCpy(void* target, void* source, long size) => NativeMemory.Copy(source, target, (nuint)size);
        public static void MemCpyReplicate(void* target, void* source, int size, int count) => MemCpyStride(target, size, source, 0, size, count);

        public static void MemCpyStride(void* target, int targetStride, void* source, int sourceStride, int size, int count)
        {
            for (long i = 0; i < count; i++) MemCpy((byte*)target + i * targetStride, (byte*)source + i * sourceStride, size);
        }

#pragma warning disable CS8500 // Unity's signatures do not say that T is unmanaged, but it always is
        public static void* AddressOf<T>(ref T value) where T : struct => System.Runtime.CompilerServices.Unsafe.AsPointer(ref value);
        public static void CopyStructureToPtr<T>(ref T value, void* target) where T : struct => *(T*)target = value;
        public static T ReadArrayElement<T>(void* array, int index) => ((T*)array)[index];
        public static void WriteArrayElement<T>(void* array, int index, T value) => ((T*)array)[index] = value;
    }
}
