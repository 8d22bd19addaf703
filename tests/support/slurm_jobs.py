"""Stand-ins for what Slurm 22.05 prints of jobs and nodes."""

JOB = """\
JobId={number}{array} JobName={name}
   UserId={user}(1001) GroupId={user}(1001) MCS_label=N/A
   Priority=4294901758 Nice=0 Account=(null) QOS=(null)
   JobState={state} Reason={reason} Dependency=(null)
   Requeue=1 Restarts=0 BatchFlag={batch} Reboot=0 ExitCode={exit_code}
   DerivedExitCode={steps_exit_code}
   RunTime=00:00:03 TimeLimit=UNLIMITED TimeMin=N/A
   SubmitTime=2020-03-04T10:00:{number:02} EligibleTime=2020-03-04T10:00:00
   StartTime={started} EndTime=Unknown Deadline=N/A
   Partition=main AllocNode:Sid=node1:812
   ReqNodeList=(null) ExcNodeList=(null)
   NodeList={nodes}
   BatchHost=s1
   NumNodes=2 NumCPUs=2 NumTasks=2 CPUs/Task=1 ReqB:S:C:T=0:0:*:*
   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*
{held}   MinCPUsNode=1 MinMemoryNode=0 MinTmpDiskNode=0
   Command={command}
   WorkDir=/home/{user}
   StdErr={output}
   StdIn=/dev/null
   StdOut={output}
   Power=

"""
NODE = """\
NodeName=s{number} Arch=x86_64 CoresPerSocket=2
   CPUAlloc=0 CPUEfctv=2 CPUTot=2 CPULoad=0.10
   Gres=gpu:2
   NodeAddr=10.0.0.{number} NodeHostName=node{number} Version=22.05.8
   State={state} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
   Partitions=main
{reason}
"""
LOGGED = (
    "JobId={number} UserId={user}(1001) GroupId={user}(1001) Name={name} JobState={state} Partition=main "
    "TimeLimit=UNLIMITED StartTime=2020-03-04T10:01:00 EndTime=2020-03-04T10:02:00 NodeList=s[1-2] NodeCnt=2 ProcCnt=2 "
    "WorkDir={folder} ReservationName= Tres=cpu=2,node=2,billing=2 Account= QOS= WcKey= Cluster=ringup "
    "SubmitTime=2020-03-04T10:00:{number:02} EligibleTime=2020-03-04T10:00:00 DerivedExitCode=0:0 ExitCode=1:0 \n"
)
TWO_AND_ONE = {"s1": "gpu:2(IDX:0-1)", "s2": "gpu:1(IDX:1)"}


def job(number=5, gres=TWO_AND_ONE, **fields):
    usual = {
        **{"array": "", "name": "wrap", "user": "alice", "state": "RUNNING", "reason": "None", "batch": 1},
        **{"exit_code": "0:0", "started": "2020-03-04T10:01:00", "command": "(null)", "nodes": ",".join(gres)},
        "steps_exit_code": "0:0",
        "output": f"/nowhere/slurm-{number}.out",
    }
    held = "".join(f"     Nodes={nodes} CPU_IDs=0 Mem=0 GRES={text}\n" for nodes, text in gres.items())
    return JOB.format(number=number, held=held, **{**usual, **fields})


def node(number, state="MIXED", reason=""):
    line = f"   Reason={reason} [root@2020-03-04T09:00:00]\n" if reason else ""
    return NODE.format(number=number, state=state, reason=line)


def logged(number, state="FAILED", user="alice", name="wrap", folder="/nowhere"):
    return LOGGED.format(number=number, state=state, user=user, name=name, folder=folder)
