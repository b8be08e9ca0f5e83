// The list in which the inference engine pools its tensors.
using System.Collections.Generic;

namespace Unity.Collections;

public static class AllocatorManager
{
    public struct AllocatorHandle
    {
        public static implicit operator AllocatorHandle(Allocator allocator) => default;
    }
}

public readonly struct NativeList<T>(int capacity, AllocatorManager.AllocatorHandle allocator) where T : unmanaged
{
    internal readonly List<T> items = new(capacity);

    public int Length => items.Count;
    public T this[int index] { get => items[index]; set => items[index] = value; }
    public void Add(in T item) => items.Add(item);
    public void InsertRangeWithBeginEnd(int begin, int end) => items.InsertRange(begin, new T[end - begin]);
    public void RemoveAt(int index) => items.RemoveAt(index);
    public void Dispose() { }
}

public static class NativeSortExtension
{
    public static int BinarySearch<T>(NativeList<T> list, T item) where T : unmanaged => list.items.BinarySearch(item);
}
