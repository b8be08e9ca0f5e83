// The job system. A job runs at once, on a copy of its data as in Unity, so every handle is complete.
using System;
using System.Collections.Generic;
using Unity.Collections.LowLevel.Unsafe;

namespace Unity.Jobs
{
    public interface IJob
    {
        void Execute();
    }

    public interface IJobParallelFor
    {
        void Execute(int index);
    }

    public struct JobHandle
    {
        public bool IsCompleted => true;
        public void Complete() { }
        public static JobHandle CombineDependencies(JobHandle a, JobHandle b) => default;
        public static JobHandle CombineDependencies(JobHandle a, JobHandle b, JobHandle c) => default;

        internal static JobHandle OfFinishedJob()
        {
            UnsafeUtility.FreeTemporary();
            return default;
        }
    }

    public static class IJobExtensions
    {
        public static JobHandle Schedule<T>(T job, JobHandle dependency) where T : struct, IJob
        {
            job.Execute();
            return JobHandle.OfFinishedJob();
        }
    }

    public static class IJobParallelForExtensions
    {
        public static JobHandle Schedule<T>(T job, int length, int batchSize, JobHandle dependency) where T : struct, IJobParallelFor
        {
            for (var index = 0; index < length; index++) job.Execute(index);
            return JobHandle.OfFinishedJob();
        }
    }
}

// The inference engine defines a kind of job of its own with these.
namespace Unity.Jobs.LowLevel.Unsafe
{
    public enum ScheduleMode { Run, Parallel }

    public struct JobRanges
    {
        internal int next, length, batchSize;
    }

    public static unsafe class JobHandleUnsafeUtility
    {
        public static JobHandle CombineDependencies(JobHandle* handles, int count) => default;
    }

    public static unsafe class JobsUtility
    {
        static readonly List<(int Size, IntPtr Execute)> jobTypes = [default]; // zero means none

        public struct JobScheduleParameters(void* job, IntPtr jobType, JobHandle dependency, ScheduleMode mode)
        {
            internal readonly void* job = job;
            internal readonly IntPtr jobType = jobType;
        }

        public static IntPtr CreateJobReflectionData(Type type, object execute, object second, object third)
        {
            var size = typeof(System.Runtime.CompilerServices.Unsafe).GetMethod("SizeOf").MakeGenericMethod(type).Invoke(null, null);
            jobTypes.Add(((int)size, ((Delegate)execute).Method.MethodHandle.GetFunctionPointer()));
            return jobTypes.Count - 1;
        }

        public static JobHandle ScheduleParallelFor(ref JobScheduleParameters parameters, int length, int batchSize)
        {
            var (size, execute) = jobTypes[(int)parameters.jobType];
            var job = stackalloc byte[size];
            UnsafeUtility.MemCpy(job, parameters.job, size);
            var ranges = new JobRanges { length = length, batchSize = Math.Max(batchSize, 1) };
            ((delegate*<void*, IntPtr, IntPtr, ref JobRanges, int, void>)execute)(job, 0, 0, ref ranges, 0);
            return JobHandle.OfFinishedJob();
        }

        public static bool GetWorkStealingRange(ref JobRanges ranges, int worker, out int begin, out int end)
        {
            begin = ranges.next;
            end = ranges.next = Math.Min(begin + ranges.batchSize, ranges.length);
            return begin < end;
        }
    }
}
